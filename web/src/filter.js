/** The Bayes filter that turns windows' outputs into the answer to act on. export/README.md has the rule. */

import { UNKNOWN } from "./names.js";

/** @import { FilterSettings } from "./manifest.js" */
/** @typedef {number[]} Belief A chance for each activity, and a last one for `unknown`. */

const LEAST_PROBABILITY = 1e-3;
const MOST_UNKNOWN_LEAD = 7;
const SUREST = 1 - 1e-6;

/**
 * The place of the highest value. The first wins a tie.
 * @param {ArrayLike<number>} values
 */
export function highest(values) {
  let best = 0;
  for (let index = 1; index < values.length; index++) if (values[index] > values[best]) best = index;
  return best;
}

/** One model's rule. It keeps nothing between calls. */
export class LabelFilter {
  #answers;
  #settings;
  #threshold;
  #stays;
  #arrives;

  /** @param {{labels: string[], filter: FilterSettings, unknown_threshold: number}} manifest */
  constructor({ labels, filter, unknown_threshold }) {
    this.#answers = [...labels, UNKNOWN];
    this.#settings = filter;
    this.#threshold = unknown_threshold;
    this.#stays = 1 - filter.switch_chance;
    this.#arrives = filter.switch_chance / this.#answers.length;
  }

  /**
   * The belief after one more window.
   * @param {Belief | undefined} past Undefined if the window before was skipped.
   * @param {Iterable<number>} probabilities
   * @param {number} unknown
   * @returns {Belief}
   */
  step(past, probabilities, unknown) {
    const { sharpness, unknown_sharpness } = this.#settings;
    const lead = Math.min(unknown_sharpness * (unknown - this.#threshold), MOST_UNKNOWN_LEAD);
    const evidence = [];
    for (const probability of probabilities) evidence.push(Math.max(probability, LEAST_PROBABILITY));
    evidence.push(Math.max(...evidence) * Math.exp(lead));
    const weights = evidence.map((value, index) => {
      const prior = past ? this.#stays * past[index] + this.#arrives : 1;
      return prior * value ** sharpness;
    });
    const total = weights.reduce((sum, weight) => sum + weight);
    return weights.map((weight) => weight / total);
  }

  /**
   * The label, and the chance that it is right.
   * @param {Belief} belief
   */
  answer(belief) {
    const top = highest(belief);
    const chance = Math.min(belief[top], SUREST);
    const { confidence_slope, confidence_offset } = this.#settings;
    const calibrated = confidence_slope * Math.log(chance / (1 - chance)) + confidence_offset;
    return { label: this.#answers[top], confidence: 1 / (1 + Math.exp(-calibrated)) };
  }
}
