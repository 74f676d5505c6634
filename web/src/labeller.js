import { highest, LabelFilter } from "./filter.js";

/** @import { Classifier } from "./classifier.js" */
/** @import { Ports } from "./engine.js" */
/** @import { Belief } from "./filter.js" */
/** @import { Manifest } from "./manifest.js" */
/** @import { Window } from "./windower.js" */
/**
 * @typedef {object} Prediction The answer for one window. Times are on the readings' clock.
 * @property {number} number Counts hops from the start of the recording.
 * @property {number} startS
 * @property {number} endS
 * @property {string} label The answer to act on. It may be `unknown`.
 * @property {number} confidence The chance that `label` is right.
 * @property {string} best The top activity of this window alone.
 * @property {string | undefined} routine
 * @property {Float32Array} probabilities In the order of the manifest's `labels`.
 * @property {number} unknown Higher is less like anything taught.
 * @property {Float32Array} present 1 or 0 for each of the manifest's `streams`.
 * @property {Float32Array | undefined} descriptors If the stream was asked to `describe`.
 * @property {Manifest} manifest Of the bundle that answered.
 */

/** One recording's windows to predictions. It carries the filter's belief and the graph's state along. */
export class Labeller {
  #filter;
  /** @type {{number: number, outputs: Ports, belief: Belief} | undefined} */
  #last;

  /** @param {Classifier} classifier */
  constructor(classifier) {
    this.classifier = classifier;
    this.#filter = new LabelFilter(classifier.manifest);
  }

  /**
   * @param {Window} window
   * @param {boolean} describe
   * @returns {Promise<Prediction>}
   */
  async label({ number, startUs, signal, present }, describe) {
    const { manifest } = this.classifier;
    const { heads } = manifest.spec;
    const past = this.#last?.number === number - 1 ? this.#last : undefined;
    const outputs = await this.classifier.run(signal, present, past?.outputs, describe);
    const probabilities = outputs[heads.activity];
    const belief = this.#filter.step(past?.belief, probabilities, outputs.unknown[0]);
    this.#last = { number, outputs, belief };
    const { label, confidence } = this.#filter.answer(belief);
    return {
      number,
      startS: startUs / 1e6,
      endS: startUs / 1e6 + manifest.window_samples / manifest.rate_hz,
      label,
      confidence,
      best: manifest.labels[highest(probabilities)],
      routine: heads.routine && manifest.routines[highest(outputs[heads.routine])],
      probabilities,
      unknown: outputs.unknown[0],
      present,
      descriptors: outputs.descriptors,
      manifest,
    };
  }
}
