import { Recording } from "../src/index.js";
import { checkedName } from "../src/names.js";

/** @import { Frame, Sync } from "../src/index.js" */

/** Time to put the phone away and begin. */
const COUNTDOWN_S = 5;
/** What is left out when the wearer stops early: they were reaching for the phone. */
const REACHING_S = 3;
const SHORTEST_S = 5;

/** Takes one activity, by the readings' own clock. The last recording stays until it is replaced. */
export class Recorder {
  /** @type {"idle" | "countdown" | "recording"} */
  state = "idle";
  /** Of the countdown, or of the recording. */
  secondsLeft = 0;
  /** @type {Recording | undefined} The one under way. */
  taking;
  /** @type {Recording | undefined} The last one that was finished. */
  recording;
  uploaded = false;
  problem = "";
  #sync;
  #changed;
  #lengthS = 0;
  /** @type {number | undefined} */
  #beginsS;
  /** @type {AudioContext | undefined} */
  #audio;

  /**
   * @param {Sync} sync
   * @param {() => void} changed
   */
  constructor(sync, changed) {
    this.#sync = sync;
    this.#changed = changed;
  }

  async open() {
    const kept = await this.#sync.kept("recording");
    this.recording = kept?.recording && new Recording(kept.recording);
    this.uploaded = kept?.uploaded ?? false;
  }

  /**
   * Call it during a tap, which lets it make a sound later.
   * @param {string} label
   * @param {string} view
   * @param {number} lengthS
   */
  start(label, view, lengthS) {
    this.taking = new Recording({ label: checkedName(label), view });
    this.state = "countdown";
    this.secondsLeft = COUNTDOWN_S;
    this.problem = "";
    this.#lengthS = lengthS;
    this.#beginsS = undefined;
    this.#audio ??= new AudioContext();
    this.#changed();
  }

  /** @param {Frame} frame */
  push(frame) {
    if (!this.taking) return;
    this.#beginsS ??= frame.timeS + COUNTDOWN_S;
    const sinceS = frame.timeS - this.#beginsS;
    if (sinceS >= 0) {
      if (this.state === "countdown") this.#signal(660);
      this.state = "recording";
      this.taking.frames.push(frame);
    }
    const secondsLeft = Math.ceil(sinceS < 0 ? -sinceS : this.#lengthS - sinceS);
    if (secondsLeft !== this.secondsLeft) this.#changed();
    this.secondsLeft = secondsLeft;
    if (sinceS >= this.#lengthS) this.#finish(0);
  }

  /** Stops early, and keeps what there is if that is enough. */
  interrupt() {
    this.#finish(REACHING_S);
  }

  /** @param {number} leftOutS */
  #finish(leftOutS) {
    const taken = this.taking;
    if (!taken) return;
    const endS = (taken.frames.at(-1)?.timeS ?? 0) - leftOutS;
    taken.frames = taken.frames.filter(({ timeS }) => timeS <= endS);
    if (taken.seconds >= SHORTEST_S) this.#keep(taken, false);
    else this.problem = `The recording stopped before it had ${SHORTEST_S} s of motion, so it was not kept.`;
    this.taking = undefined;
    this.state = "idle";
    this.#signal(440);
    this.#changed();
  }

  markUploaded() {
    this.#keep(this.recording, true);
  }

  discard() {
    this.#keep(undefined, false);
  }

  /**
   * @param {Recording | undefined} recording
   * @param {boolean} uploaded
   */
  #keep(recording, uploaded) {
    this.recording = recording;
    this.uploaded = uploaded;
    this.#sync.keep("recording", { recording, uploaded });
    this.#changed();
  }

  /**
   * A phone in a pocket cannot be seen.
   * @param {number} frequency
   */
  #signal(frequency) {
    navigator.vibrate?.(200);
    if (!this.#audio) return;
    const tone = new OscillatorNode(this.#audio, { frequency });
    tone.connect(this.#audio.destination);
    tone.start();
    tone.stop(this.#audio.currentTime + 0.25);
  }
}
