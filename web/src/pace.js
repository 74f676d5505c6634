import { ReadingsError } from "./errors.js";

/** @import { Feed } from "./feed.js" */

export const WAIT_US = 2e6;
export const LONGEST_LAG_US = 60e6;
/** A stream that is delivering a batch or a backlog gains on the others far faster than this. */
const STEADY_FOR_US = 2e6;
const STEADY_WITHIN_US = 1e6;

/** How long to wait for a stream that is behind. "How long to wait" in export/README.md has the rules. */
export class Pace {
  #waitUs;
  #windowsRemembered;
  /** The furthest that any stream stood before one of its pushes. The leader is that stream. */
  #nowUs = -Infinity;
  /** @type {Feed | undefined} */
  #leader;
  #lagUs = 0;
  #windowsSinceLag = 0;
  /** @type {Map<Feed, {atUs: number, byUs: number}>} When each was seen far behind the leader, and how far. */
  #trailing = new Map();

  /**
   * @param {number} waitUs
   * @param {number} hopUs
   */
  constructor(waitUs, hopUs) {
    this.#waitUs = waitUs;
    this.#windowsRemembered = LONGEST_LAG_US / hopUs;
  }

  /** The clock starts again, and the sensors deliver as they did. */
  restart() {
    this.#nowUs = -Infinity;
    this.#leader = undefined;
    this.#trailing.clear();
  }

  /**
   * Notes a push.
   * @param {Feed} feed
   * @param {number} wasLatestUs Its latest reading before the push.
   */
  hear(feed, wasLatestUs) {
    feed.delivering ||= feed.latestUs > wasLatestUs;
    const stoodUs = Math.max(wasLatestUs, feed.sinceUs);
    if (stoodUs > this.#nowUs) {
      this.#nowUs = stoodUs;
      this.#leader = feed;
    }
    if (this.#leader && stoodUs < this.#nowUs - this.#waitUs) {
      const seenUs = this.#nowUs - Math.max(stoodUs, this.#leader.sinceUs);
      if (feed.latestUs > stoodUs && seenUs > this.#waitUs && seenUs <= LONGEST_LAG_US + this.#waitUs) {
        this.#lagUs = Math.max(this.#lagUs, seenUs);
        this.#windowsSinceLag = 0;
      }
      this.#checkClock(feed, this.#leader);
    } else if (this.#trailing.size) {
      this.#trailing.delete(feed);
    }
  }

  /**
   * Refuses a stream that stays the same long way behind another, unless they set out together.
   * @param {Feed} feed
   * @param {Feed} leader
   */
  #checkClock(feed, leader) {
    const byUs = this.#nowUs - feed.current.lastUs;
    const sinceUs = feed.current === feed.kept ? feed.sinceUs : feed.current.firstUs;
    const together = Math.abs(sinceUs - leader.sinceUs) <= this.#waitUs && !feed.isBehind;
    if (together || byUs <= this.#waitUs || !feed.current.size) {
      this.#trailing.delete(feed);
      return;
    }
    const earlier = this.#trailing.get(feed);
    if (earlier && this.#nowUs - earlier.atUs < STEADY_FOR_US) return;
    if (earlier && Math.abs(byUs - earlier.byUs) <= STEADY_WITHIN_US) {
      const found = `The clock of ${leader.name} is ${(byUs / 1e6).toFixed(1)} s ahead of that of ${feed.name}.`;
      throw new ReadingsError("clocks differ", `${found} Put all sensors on one clock.`);
    }
    this.#trailing.set(feed, { atUs: this.#nowUs, byUs });
  }

  /**
   * Windows that end by this time wait no longer for the stream. A leap of the clock is no wait.
   * @param {Feed} feed
   */
  overdueUntilUs(feed) {
    const untilUs = this.#nowUs - this.#waitUs - (feed.delivering ? this.#lagUs : 0);
    return this.#leader && untilUs >= this.#leader.sinceUs ? untilUs : -Infinity;
  }

  countWindow() {
    if (++this.#windowsSinceLag > this.#windowsRemembered) this.#lagUs = 0;
  }
}
