import { Bundle } from "./bundle.js";
import { Classifier } from "./classifier.js";
import { loadEngine } from "./engine.js";
import { BundleError } from "./errors.js";
import { feedAlike } from "./manifest.js";
import { Stream } from "./stream.js";

/** @import { Prediction } from "./labeller.js" */
/** @import { StreamOptions } from "./stream.js" */

/** A bundle, checked and ready to run. Any number of streams may share it. */
export class Recognizer {
  #classifier;
  /** @type {Promise<unknown>} */
  #idle = Promise.resolve();

  /** @param {Classifier} classifier Use `load`, which makes one. */
  constructor(classifier) {
    this.#classifier = classifier;
  }

  /**
   * Checks the bundle's checksums, and runs its self-check.
   * @param {Bundle | string | URL} source A bundle, or the address of its folder.
   */
  static async load(source) {
    const [bundle] = await Promise.all([
      source instanceof Bundle ? source : Bundle.fetch(source),
      loadEngine(),
    ]);
    return new Recognizer(await Classifier.open(bundle));
  }

  get manifest() {
    return this.#classifier.manifest;
  }

  get labels() {
    return this.manifest.labels;
  }

  /**
   * @param {(prediction: Prediction) => void} listener
   * @param {StreamOptions} [options]
   */
  stream(listener, options = {}) {
    return new Stream(this, listener, options);
  }

  /**
   * Whether `switchTo` takes that bundle: it has the same streams, rate and window.
   * @param {Bundle} bundle
   */
  fits(bundle) {
    return feedAlike(this.manifest, bundle.manifest);
  }

  /**
   * Checks the bundle, and goes on with it. Running streams keep their readings.
   * @param {Bundle} bundle
   */
  async switchTo(bundle) {
    if (!this.fits(bundle)) {
      throw new BundleError("The bundle has other streams, another rate or another window. Load it afresh.");
    }
    const next = await Classifier.open(bundle);
    await this.withClassifier((old) => {
      this.#classifier = next;
      old.close();
    });
  }

  /** Frees the engine's memory, once the window in hand has been answered. */
  close() {
    return this.withClassifier((classifier) => classifier.close());
  }

  /**
   * Runs jobs one at a time, so that no classifier is closed under one.
   * @template Result
   * @param {(classifier: Classifier) => Result | Promise<Result>} job
   * @returns {Promise<Result>}
   */
  withClassifier(job) {
    const result = this.#idle.then(() => job(this.#classifier));
    this.#idle = result.catch(() => {});
    return result;
  }
}
