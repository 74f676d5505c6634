import { Engine } from "./engine.js";
import { BundleError, messageOf } from "./errors.js";
import { selfCheckWindow, sizeOf } from "./manifest.js";

/** @import { Bundle } from "./bundle.js" */
/** @import { Ports } from "./engine.js" */
/** @import { Manifest } from "./manifest.js" */

/** Windows to a graph's outputs, on an engine that has passed the bundle's self-check. */
export class Classifier {
  #engine;
  #answers;
  /** @type {Ports} */
  #firstState = {};

  /**
   * @param {Manifest} manifest
   * @param {Engine} engine
   */
  constructor(manifest, engine) {
    const { heads, state, inputs } = manifest.spec;
    this.manifest = manifest;
    this.#engine = engine;
    this.#answers = [
      heads.activity,
      "unknown",
      ...(heads.routine ? [heads.routine] : []),
      ...Object.values(state),
    ];
    for (const port of Object.keys(state)) this.#firstState[port] = new Float32Array(sizeOf(inputs[port]));
  }

  /** @param {Bundle} bundle */
  static async open({ manifest, model }) {
    let engine;
    try {
      engine = await Engine.open(model, manifest.spec.inputs);
      const classifier = new Classifier(manifest, engine);
      await classifier.#checkItself();
      return classifier;
    } catch (error) {
      engine?.close();
      throw new BundleError(`This browser cannot run the bundle: ${messageOf(error)}`, { cause: error });
    }
  }

  async #checkItself() {
    const { self_check, spec, streams } = this.manifest;
    const outputs = await this.run(selfCheckWindow(this.manifest), new Float32Array(streams.length).fill(1));
    const routine = spec.heads.routine ? outputs[spec.heads.routine] : [];
    const found = [...outputs[spec.heads.activity], ...outputs.unknown, ...routine];
    const expected = [...self_check.probabilities, self_check.unknown, ...(self_check.routine ?? [])];
    if (!expected.every((value, index) => Math.abs(value - found[index]) <= self_check.tolerance)) {
      throw new Error("its answers fail the self-check.");
    }
  }

  /**
   * @param {Float32Array<ArrayBuffer>} windows [streams, 3, samples]
   * @param {Float32Array<ArrayBuffer>} present [streams]
   * @param {Ports} [before] The outputs of the window before, if this one follows it.
   * @param {boolean} [describe] Whether to return the descriptors too.
   */
  run(windows, present, before, describe = false) {
    /** @type {Ports} */
    const inputs = { windows, present };
    for (const [port, source] of Object.entries(this.manifest.spec.state)) {
      inputs[port] = before?.[source] ?? this.#firstState[port];
    }
    const describes = describe && this.manifest.spec.descriptors;
    return this.#engine.run(inputs, describes ? [...this.#answers, "descriptors"] : this.#answers);
  }

  close() {
    this.#engine.close();
  }
}
