import { likelyView } from "../src/device.js";
import { Device, MotionError, watchMotion } from "../src/index.js";
import { Timeline } from "./timeline.js";

/** @import { FoundEvent, Frame, Prediction, Recognizer, Recording } from "../src/index.js" */

const REPLAY_TICK_MS = 50;

/** Motion, from the sensors or from a recording, to the live answer and the timeline. */
export class Sensing {
  /** @type {"paused" | "starting" | "live" | "replaying" | "denied" | "absent"} */
  state = "paused";
  /** @type {Prediction | undefined} */
  prediction;
  /** @type {Device | undefined} */
  device;
  view = "";
  today = new Timeline();
  /** @type {Timeline | undefined} A replay has its own, since it is not the wearer's day. */
  replayed;
  #frames;
  #changed;
  /** @type {Recognizer | undefined} */
  #recognizer;
  #stopSource = () => {};
  /** @type {(timeS: number) => number} */
  #wallClockMs = Date.now;
  /** @type {Promise<WakeLockSentinel | undefined> | undefined} */
  #wakeLock;

  /**
   * @param {{push(frame: Frame): void, interrupt(): void}[]} frames Others who want each frame.
   * @param {() => void} changed
   */
  constructor(frames, changed) {
    this.#frames = frames;
    this.#changed = changed;
    document.addEventListener("visibilitychange", () => {
      if (this.state !== "live") return;
      if (document.hidden) this.#interrupt();
      else this.#keepAwake();
    });
  }

  get running() {
    return this.state === "live" || this.state === "replaying";
  }

  get timeline() {
    return this.replayed ?? this.today;
  }

  /**
   * @param {Recognizer} recognizer
   * @param {string} [view] Which of the model's views this device is.
   */
  use(recognizer, view = this.view) {
    if (recognizer === this.#recognizer && view === this.view) return;
    this.#recognizer = recognizer;
    this.view = recognizer.manifest.views.includes(view) ? view : likelyView(recognizer.manifest);
    this.#interrupt();
  }

  /** Starts the sensors. Safari allows that only during a tap. */
  async start() {
    this.#stop("starting");
    try {
      const stop = await watchMotion((frame) => this.#push(frame));
      if (this.state !== "starting") return stop(); // A replay has begun meanwhile.
      this.#stopSource = stop;
      this.#wallClockMs = Date.now;
      this.replayed = undefined;
      this.state = "live";
      this.#keepAwake();
    } catch (error) {
      if (!(error instanceof MotionError)) throw error;
      if (this.state === "starting") this.state = error.kind === "needs-tap" ? "paused" : error.kind;
    }
    this.#changed();
  }

  pause() {
    this.#stop("paused");
  }

  /**
   * @param {Recording} recording
   * @param {number} speed
   */
  replay({ frames }, speed) {
    const after = this.state === "absent" ? "absent" : "paused";
    this.#stop("replaying");
    const startMs = Date.now();
    let playedS = frames[0].timeS;
    let next = 0;
    this.replayed = new Timeline();
    this.#wallClockMs = (timeS) => startMs + 1000 * (timeS - frames[0].timeS);
    const timer = setInterval(async () => {
      playedS = Math.max(playedS + (speed * REPLAY_TICK_MS) / 1000, frames[next].timeS);
      while (next < frames.length && frames[next].timeS <= playedS) this.#push(frames[next++]);
      if (next < frames.length) return;
      clearInterval(timer);
      await this.device?.flush();
      this.#stop(after);
    }, REPLAY_TICK_MS);
    this.#stopSource = () => clearInterval(timer);
  }

  /** @param {Sensing["state"]} state */
  #stop(state) {
    this.#stopSource();
    this.#wakeLock?.then((lock) => lock?.release());
    this.state = state;
    this.#interrupt();
  }

  /** A page gets no motion once the screen is off. A browser may refuse, as it does on a low battery. */
  #keepAwake() {
    this.#wakeLock = navigator.wakeLock?.request("screen").catch(() => undefined);
  }

  /** No window, and no recording, spans a break in the readings. */
  #interrupt() {
    for (const other of this.#frames) other.interrupt();
    const onAnswer = (/** @type {Prediction} */ prediction) =>
      this.device === device && this.#answer(prediction);
    const onEvent = (/** @type {FoundEvent} */ { label, endS }) => {
      this.timeline.events.push({ label, endMs: this.#wallClockMs(endS) });
      this.#changed();
    };
    /** @type {Device | undefined} */
    const device = this.#recognizer && new Device(this.#recognizer, onAnswer, { view: this.view, onEvent });
    this.device = device;
    this.prediction = undefined;
    this.#changed();
  }

  /** @param {Frame} frame */
  #push(frame) {
    if (document.hidden && this.state !== "replaying") return;
    try {
      this.device?.push(frame);
    } catch (error) {
      this.pause();
      throw error;
    }
    for (const other of this.#frames) other.push(frame);
  }

  /** @param {Prediction} prediction */
  #answer(prediction) {
    const { hop_samples, rate_hz } = prediction.manifest;
    this.prediction = prediction;
    this.timeline.add(prediction.label, this.#wallClockMs(prediction.endS), (1000 * hop_samples) / rate_hz);
    this.#changed();
  }
}
