/** Watches one stream for a wrong unit of value or of time. "What to refuse" in export/README.md has the rules. */

import { ReadingsError } from "./errors.js";

/** @import { Layout } from "./manifest.js" */
/** @import { Track } from "./track.js" */

export const MOST_HELD_RUNS = 8;
const AWAKE = 0.7;
const MOST_IN_G = 2.5;
const MOST_IN_M_S2 = 6 * 9.80665;
const GRAVITY_READINGS = 8;
const FASTEST_RAD_S = 40;
const TOO_FAST_READINGS = 5;
const MOST_SHARED_TIMES = 50;
const FASTEST_HZ = 16_000;
const BURST_READINGS = 200;

export class Checks {
  #name;
  #windowUs;
  #isGyro;
  #seeksGravity;
  #sharedTimes = 0;
  #awake = { count: 0, huge: 0, total: 0, sinceUs: 0 };
  /** The times of the last few readings that were too fast. */
  #fastUs = Array(TOO_FAST_READINGS - 1).fill(-Infinity);

  /**
   * @param {Layout} layout
   * @param {number} place
   */
  constructor(layout, place) {
    const { view, sensor } = layout.streams[place];
    this.#name = `${view}/${sensor}`;
    this.#windowUs = (1e6 * layout.window_samples) / layout.rate_hz;
    this.#isGyro = sensor === "gyro";
    this.#seeksGravity = sensor === "acc" || sensor === "gravity";
  }

  /**
   * @param {Track} before Where the last reading went. This one has not joined it yet.
   * @param {number} timeUs
   * @param {number} x
   * @param {number} y
   * @param {number} z
   */
  see(before, timeUs, x, y, z) {
    if (timeUs !== before.lastUs) {
      this.#sharedTimes = Math.max(this.#sharedTimes - 1, 0);
    } else if (before.compare(before.size - 1, x, y, z) && ++this.#sharedTimes >= MOST_SHARED_TIMES) {
      const advice = "the times were rounded. Give each reading its own time.";
      throw new ReadingsError("rounded times", `Most readings of ${this.#name} share their time: ${advice}`);
    }
    if (this.#seeksGravity) this.#seeGravity(timeUs, Math.hypot(x, y, z));
    else if (this.#isGyro) this.#seeRotation(timeUs, Math.max(Math.abs(x), Math.abs(y), Math.abs(z)));
  }

  /**
   * Gravity is always there, so half a window of readings settles it.
   * @param {number} timeUs
   * @param {number} magnitude
   */
  #seeGravity(timeUs, magnitude) {
    const awake = this.#awake;
    if (magnitude <= AWAKE) return;
    if (awake.count++ === 0) awake.sinceUs = timeUs;
    if (magnitude > MOST_IN_M_S2) awake.huge++;
    awake.total += magnitude;
    if (awake.count < GRAVITY_READINGS || Math.abs(timeUs - awake.sinceUs) < this.#windowUs / 2) return;
    this.#seeksGravity = false;
    const mean = awake.total / awake.count;
    if (2 * awake.huge > awake.count || mean < MOST_IN_G) {
      const found = `${this.#name} has a typical magnitude of ${mean.toFixed(2)}, but gravity is 9.8.`;
      throw new ReadingsError("acc unit", `${found} Give it in m/s², with gravity, not in g or mg.`);
    }
  }

  /**
   * A wrong unit shows only once the wearer moves, so this never ends.
   * @param {number} timeUs
   * @param {number} speed
   */
  #seeRotation(timeUs, speed) {
    if (speed <= FASTEST_RAD_S) return;
    this.#fastUs.push(timeUs);
    if (Math.abs(timeUs - this.#fastUs.shift()) < this.#windowUs) {
      const found = `${this.#name} reaches ${Math.round(speed)}, too fast for rad/s.`;
      throw new ReadingsError("gyro unit", `${found} If it is in deg/s, convert it.`);
    }
  }

  /**
   * For a stream that has kept nothing yet.
   * @param {Track[]} held
   * @param {Track} current
   */
  seeStart(held, current) {
    const advice = "Check the unit of their times.";
    if (current.size > BURST_READINGS + (FASTEST_HZ * current.spanUs) / 1e6) {
      const found = `${current.size} readings of ${this.#name} lie within ${current.spanUs / 1e6} s.`;
      throw new ReadingsError("too close", `${found} ${advice}`);
    }
    if (held.length === MOST_HELD_RUNS && held.every((run) => run.size === 1)) {
      const apartS = Math.abs(current.firstUs - held[held.length - 2].firstUs) / 1e6;
      throw new ReadingsError("too far apart", `Readings of ${this.#name} are ${apartS} s apart. ${advice}`);
    }
  }
}
