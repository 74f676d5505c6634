/** From a label for each window to one report of each event. export/README.md has the rule. */

/** @import { Prediction } from "./labeller.js" */
/** @import { Manifest } from "./manifest.js" */
/**
 * @typedef {object} FoundEvent A gesture, a fall or the like. Times are on the readings' clock.
 * @property {string} label
 * @property {number} startS
 * @property {number} endS
 * @property {number} confidence The mean of its windows'.
 *
 * @typedef {object} Candidate Windows with one event's label, and only short breaks between them.
 * @property {number} startS
 * @property {number} endS
 * @property {number} lastNumber
 * @property {number} windows
 * @property {number} confidences
 * @property {boolean} reported
 */

const ROUNDING_S = 1e-6;

/** Give it one recording's predictions in order. It reports each event at the first window after it. */
export class EventFinder {
  #rules;
  #hopS;
  #lagS;
  /** @type {Map<string, Candidate>} */
  #candidates = new Map();
  /** @type {{label: string, number: number} | undefined} */
  #last;
  #reportedUntilS = -Infinity;

  /** @param {Pick<Manifest, "events" | "hop_samples" | "rate_hz">} manifest */
  constructor({ events, hop_samples, rate_hz }) {
    this.#rules = new Map(events?.activities.map((rule) => [rule.label, rule]));
    this.#hopS = hop_samples / rate_hz;
    this.#lagS = events?.lag_s ?? 0;
  }

  /**
   * The event that this window shows to be over, if there is one.
   * @param {Pick<Prediction, "number" | "endS" | "label" | "confidence">} prediction
   */
  add({ number, endS, label, confidence }) {
    let ended;
    if (this.#last?.number !== number - 1) ended = this.flush();
    else if (this.#last.label !== label) ended = this.#report();
    this.#last = { label, number };
    const rule = this.#rules.get(label);
    if (!rule) return ended;

    const momentS = endS - this.#lagS;
    let candidate = this.#candidates.get(label);
    if (!candidate || (number - candidate.lastNumber - 1) * this.#hopS >= rule.least_gap_s - ROUNDING_S) {
      const startS = momentS - this.#hopS / 2;
      candidate = { startS, endS: startS, lastNumber: number, windows: 0, confidences: 0, reported: false };
      this.#candidates.set(label, candidate);
    }
    candidate.endS = momentS + this.#hopS / 2;
    candidate.lastNumber = number;
    candidate.windows++;
    candidate.confidences += confidence;
    return ended;
  }

  /** The event that was still going on, if there is one. Then it starts again as a new recording. */
  flush() {
    const ended = this.#report();
    this.#candidates.clear();
    this.#last = undefined;
    this.#reportedUntilS = -Infinity;
    return ended;
  }

  /**
   * The last window's candidate, once, if it has held for long enough.
   * @returns {FoundEvent | undefined}
   */
  #report() {
    const label = this.#last?.label ?? "";
    const [found, rule] = [this.#candidates.get(label), this.#rules.get(label)];
    if (!found || !rule || found.reported || found.windows * this.#hopS < rule.least_s - ROUNDING_S)
      return undefined;
    const startS = Math.max(found.startS, this.#reportedUntilS);
    found.reported = true;
    this.#reportedUntilS = found.endS;
    return { label, startS, endS: found.endS, confidence: found.confidences / found.windows };
  }
}
