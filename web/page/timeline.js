/** @typedef {{label: string, startMs: number, endMs: number}} Stretch Times are the wall clock's. */

/** A longer silence than this ends a stretch. */
const GAP_MS = 3000;

/** What the wearer did today. */
export class Timeline {
  /** @param {{stretches?: Stretch[], events?: {label: string, endMs: number}[]}} [kept] */
  constructor({ stretches = [], events = [] } = {}) {
    this.stretches = stretches;
    this.events = events;
    this.#dropEarlierDays();
  }

  #dropEarlierDays() {
    const midnightMs = new Date().setHours(0, 0, 0, 0);
    if (!(this.stretches[0]?.endMs < midnightMs)) return;
    this.stretches = this.stretches.filter(({ endMs }) => endMs >= midnightMs);
    this.events = this.events.filter(({ endMs }) => endMs >= midnightMs);
  }

  /**
   * @param {string} label
   * @param {number} endMs
   * @param {number} hopMs How long one answer stands for.
   */
  add(label, endMs, hopMs) {
    this.#dropEarlierDays();
    const last = this.stretches.at(-1);
    const follows = last && Math.abs(endMs - hopMs - last.endMs) < GAP_MS;
    if (follows && last.label === label) last.endMs = endMs;
    else this.stretches.push({ label, startMs: follows ? last.endMs : endMs - hopMs, endMs });
  }

  /** How often each event has happened. */
  counts() {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const { label } of this.events) counts.set(label, (counts.get(label) ?? 0) + 1);
    return counts;
  }

  /** Each label's seconds, in the order of their first appearance. */
  totals() {
    /** @type {Map<string, number>} */
    const totals = new Map();
    for (const { label, startMs, endMs } of this.stretches) {
      totals.set(label, (totals.get(label) ?? 0) + (endMs - startMs) / 1000);
    }
    return totals;
  }
}
