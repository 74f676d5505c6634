import { Feed } from "./feed.js";
import { LONGEST_LAG_US, Pace, WAIT_US } from "./pace.js";
import { MARGIN } from "./resampler.js";

/** @import { Layout } from "./manifest.js" */
/**
 * @typedef {object} Window
 * @property {number} number Counts hops from the recording's first reading.
 * @property {number} startUs
 * @property {Float32Array<ArrayBuffer>} signal [streams, 3, samples], with zeros where absent.
 * @property {Float32Array<ArrayBuffer>} present [streams], of ones and zeros.
 */

/** Decides when each window is due, and cuts it. After `flush` or a `ReadingsError`, make a new one. */
export class Windower {
  #layout;
  #sink;
  #feeds;
  #pace;
  #periodUs;
  #hopUs;
  #spanUs;
  #waitUs;
  /** Where window 0 starts. */
  #originUs = Infinity;
  #next = 0;

  /**
   * @param {Layout} layout
   * @param {number[]} places The layout's streams that will be fed. Windows wait for no others.
   * @param {(window: Window) => void} sink
   */
  constructor(layout, places, sink) {
    this.#layout = layout;
    this.#sink = sink;
    this.#periodUs = 1e6 / layout.rate_hz;
    this.#hopUs = layout.hop_samples * this.#periodUs;
    this.#spanUs = (layout.window_samples - 1) * this.#periodUs;
    // Until a silence is long enough to be a gap, the next reading may still belong to the window.
    const longestGapUs = 1e6 * Math.max(...layout.streams.map((stream) => stream.max_gap_s));
    this.#waitUs = Math.max(WAIT_US, longestGapUs + MARGIN * this.#periodUs);
    this.#feeds = places.map((place) => new Feed(layout, place, this.#waitUs));
    this.#pace = new Pace(this.#waitUs, this.#hopUs);
  }

  get dropped() {
    return this.#feeds.reduce((count, feed) => count + feed.dropped, 0);
  }

  /** Of the next window. */
  get #startUs() {
    return this.#originUs + this.#next * this.#hopUs;
  }

  /**
   * @param {number} source An index of `places`.
   * @param {number} timeUs
   * @param {ArrayLike<number>} xyz
   */
  push(source, timeUs, xyz) {
    const feed = this.#feeds[source];
    const { latestUs } = feed;
    feed.add(timeUs, xyz[0], xyz[1], xyz[2]);
    this.#advance(feed, latestUs);
  }

  /**
   * @param {number} source
   * @param {{timeUs: number, xyz: ArrayLike<number>}[]} readings In any order.
   */
  pushMany(source, readings) {
    const feed = this.#feeds[source];
    const { latestUs } = feed;
    const inOrder = readings.toSorted((a, b) => (a.timeUs || 0) - (b.timeUs || 0));
    for (const { timeUs, xyz } of inOrder) feed.add(timeUs, xyz[0], xyz[1], xyz[2]);
    this.#advance(feed, latestUs);
  }

  /** Cuts the windows that were still waiting. */
  flush() {
    while (this.#startUs < Infinity) this.#cut(true);
  }

  /**
   * @param {Feed} feed
   * @param {number} wasLatestUs
   */
  #advance(feed, wasLatestUs) {
    const restarted = feed.wentBack && this.#clockRestarted(feed);
    if (restarted) {
      this.flush();
      this.#pace.restart();
      for (const each of this.#feeds) each.restart();
      this.#originUs = Infinity;
      this.#next = 0;
    }
    if (this.#next === 0 || feed.beganUs < this.#originUs) this.#placeOrigin();
    this.#pace.hear(feed, restarted ? -Infinity : wasLatestUs);
    if (feed.latestUs >= this.#startUs + this.#spanUs) while (this.#isDue()) this.#cut(false);
  }

  /**
   * Whether no other stream is carrying on with the clock that this one left.
   * @param {Feed} feed
   */
  #clockRestarted({ current: run }) {
    const agreed = this.#feeds.every(
      (other) => !other.delivering || other.current.lastUs <= run.lastUs + this.#waitUs,
    );
    return agreed || run.spanUs > LONGEST_LAG_US;
  }

  /** It is the earliest reading, as in a file, even if that comes in a late batch. */
  #placeOrigin() {
    const beganUs = Math.min(...this.#feeds.map((feed) => feed.beganUs));
    const heldUs = this.#next === 0 ? this.#feeds.map((feed) => feed.firstHeldUs(beganUs)) : [];
    const earliestUs = Math.min(beganUs, ...heldUs);
    if (earliestUs >= this.#originUs) return;
    if (this.#next > 0) this.#next += Math.round((this.#originUs - earliestUs) / this.#hopUs);
    this.#originUs = earliestUs;
  }

  /** Whether every stream has all the readings that the next window will use, or is overdue. */
  #isDue() {
    for (const feed of this.#feeds) {
      if (feed.resampler.isComplete(this.#originUs, this.#next)) continue;
      if (this.#startUs + this.#spanUs > this.#pace.overdueUntilUs(feed)) return false;
      feed.delivering = false;
    }
    return true;
  }

  /**
   * Cuts the next window, or leaps over the silence if it is empty.
   * @param {boolean} ended Whether no more readings will come.
   */
  #cut(ended) {
    const [number, startUs] = [this.#next, this.#startUs];
    const present = new Float32Array(this.#layout.streams.length);
    const signal = new Float32Array(present.length * 3 * this.#layout.window_samples);
    for (const { resampler } of this.#feeds) {
      present[resampler.place] = Number(resampler.fill(this.#originUs, number, signal));
    }
    const empty = !present.includes(1);
    this.#next = Math.max(number + 1, empty ? this.#afterSilence(ended) : 0);
    // Half a hop more is kept than the filter needs, in case the origin moves.
    for (const feed of this.#feeds)
      feed.forgetBefore(this.#startUs - MARGIN * this.#periodUs - this.#hopUs / 2);
    if (empty) return;
    this.#pace.countWindow();
    this.#sink({ number, startUs, signal, present });
  }

  /**
   * The first window that a stream may yet cover, or Infinity if there is none.
   * @param {boolean} ended
   */
  #afterSilence(ended) {
    let startUs = Infinity;
    for (const feed of this.#feeds) {
      const { kept, latestUs } = feed;
      const resumes = kept.firstFrom(this.#startUs);
      if (resumes < kept.size) startUs = Math.min(startUs, kept.timeUs[resumes] - this.#periodUs);
      const settledUs = Math.max(latestUs - MARGIN * this.#periodUs, this.#pace.overdueUntilUs(feed));
      if (!ended) startUs = Math.min(startUs, settledUs - this.#spanUs);
    }
    return Math.floor((startUs - this.#originUs) / this.#hopUs);
  }
}
