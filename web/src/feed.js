import { Checks, MOST_HELD_RUNS } from "./checks.js";
import { Resampler } from "./resampler.js";
import { Track } from "./track.js";

/** @import { Layout } from "./manifest.js" */

const FALSE_START_US = 10e6;
const MAX_READING = 1e6;

/**
 * One live stream. A reading that follows on from its latest is kept. Any other may have a wrong time, so
 * it is held, in a run with its neighbours, until that run could cover a window. "Which readings to
 * believe" in export/README.md has the rules.
 */
export class Feed {
  /** The first time believed. */
  beganUs = Infinity;
  /** Where the clock last leapt. */
  sinceUs = -Infinity;
  /** From a push that moves the latest reading until the stream is overdue. */
  delivering = false;
  dropped = 0;
  /** @type {Track[]} */
  #held = [];
  #horizonUs = -Infinity;
  #checks;
  #gapUs;
  #waitUs;
  #longUs;

  /**
   * @param {Layout} layout
   * @param {number} place Among the layout's streams.
   * @param {number} waitUs
   */
  constructor(layout, place, waitUs) {
    const { view, sensor, max_gap_s } = layout.streams[place];
    this.name = `${view}/${sensor}`;
    this.resampler = new Resampler(layout, place);
    this.kept = this.resampler.track;
    /** Where the last reading went: `kept`, or a held run. */
    this.current = this.kept;
    this.#checks = new Checks(layout, place);
    this.#gapUs = max_gap_s * 1e6;
    this.#waitUs = waitUs;
    // A run may miss either end of a window by one period.
    this.#longUs = ((layout.window_samples - 3) * 1e6) / layout.rate_hz;
  }

  get latestUs() {
    return this.kept.lastUs;
  }

  /** Whether the last reading was far earlier than the latest. */
  get isBehind() {
    return this.current !== this.kept && this.current.firstUs < this.latestUs - this.#waitUs;
  }

  /** Whether that has gone on for a window. */
  get wentBack() {
    return this.isBehind && this.current.spanUs >= this.#longUs;
  }

  /**
   * @param {number} timeUs
   * @param {number} x
   * @param {number} y
   * @param {number} z
   */
  add(timeUs, x, y, z) {
    const small = Math.abs(x) < MAX_READING && Math.abs(y) < MAX_READING && Math.abs(z) < MAX_READING;
    if (!small || !Number.isFinite(timeUs)) {
      this.dropped++;
      return;
    }
    this.#checks.see(this.current, timeUs, x, y, z);
    const { latestUs } = this;
    const follows = timeUs >= latestUs - this.#waitUs && timeUs <= latestUs + this.#gapUs;
    this.current = follows ? this.kept : this.#heldNear(timeUs);
    this.current.add(timeUs, x, y, z);
    if (follows) {
      if (timeUs < this.#horizonUs) this.dropped++;
      if (timeUs < this.beganUs) this.beganUs = timeUs;
      if (this.#held.length) this.#settleHeld(latestUs, timeUs);
    } else {
      this.#judgeHeld();
    }
  }

  /** @param {number} timeUs */
  #heldNear(timeUs) {
    for (const run of this.#held) {
      if (timeUs >= run.firstUs - this.#gapUs && timeUs <= run.lastUs + this.#gapUs) return run;
    }
    const run = new Track();
    this.#held.push(run);
    return run;
  }

  #judgeHeld() {
    if (this.isBehind) this.dropped++;
    else if (this.current.spanUs >= this.#longUs) this.#leap();
    else if (!this.kept.size) this.#checks.seeStart(this.#held, this.current);
    const oldest = this.#held.length > MOST_HELD_RUNS && this.#held.shift();
    if (oldest && oldest.firstUs >= this.latestUs - this.#waitUs) this.dropped += oldest.size;
  }

  /** Goes on from the current run. */
  #leap() {
    const { current: run, latestUs } = this;
    this.beganUs = Math.min(this.beganUs, this.firstHeldUs(run.firstUs));
    this.sinceUs = run.firstUs;
    this.dropped += run.firstFrom(this.#horizonUs);
    this.#held = this.#held.filter((other) => other !== run);
    this.kept.addAll(run);
    this.current = this.kept;
    this.#settleHeld(latestUs, this.sinceUs);
  }

  /**
   * @param {number} wasLatestUs The latest time before the readings that have just been kept.
   * @param {number} fromUs The first of those.
   */
  #settleHeld(wasLatestUs, fromUs) {
    const runs = this.#held.sort((a, b) => a.firstUs - b.firstUs);
    this.#held = [];
    for (const run of runs) {
      const aheadUs = run.firstUs - this.latestUs;
      if (run.firstUs < wasLatestUs - this.#waitUs) {
        // It was sent again, or the clock stepped back a little.
        if (run.spanUs >= this.#longUs) this.sinceUs = Math.max(this.sinceUs, wasLatestUs);
      } else if (run.lastUs < fromUs - this.#gapUs || aheadUs > this.#waitUs) {
        this.dropped += run.size;
      } else if (aheadUs <= this.#gapUs) {
        this.kept.addAll(run);
      } else {
        this.#held.push(run);
      }
    }
  }

  /**
   * The earliest held time that could be the start of a recording that is under way at `nearUs`.
   * @param {number} nearUs
   */
  firstHeldUs(nearUs) {
    return Math.min(...this.#held.map((run) => run.firstUs).filter((us) => us >= nearUs - FALSE_START_US));
  }

  /** Drops everything but the readings on the new clock. */
  restart() {
    const run = this.current;
    this.delivering = this.isBehind;
    this.kept.size = 0;
    this.beganUs = Infinity;
    this.sinceUs = this.#horizonUs = -Infinity;
    this.#held = this.delivering ? [run] : [];
    this.current = this.#held[0] ?? this.kept;
    if (!this.delivering) return;
    this.dropped -= run.size;
    if (run.spanUs >= this.#longUs) this.#leap();
  }

  /**
   * Readings from before that time are too late from now on.
   * @param {number} timeUs
   */
  forgetBefore(timeUs) {
    this.#horizonUs = timeUs;
    this.kept.forgetBefore(timeUs);
  }
}
