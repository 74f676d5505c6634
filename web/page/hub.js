import { messageOf } from "../src/errors.js";
import { Client, RejectedError, Sync } from "../src/index.js";
import { dropToken } from "./pairing.js";
import { Recorder } from "./recorder.js";
import { Sensing } from "./sensing.js";
import { Signal } from "./signal.js";
import { Timeline } from "./timeline.js";
import { Tuner } from "./tuner.js";

const SAVE_EVERY_MS = 10_000;
const WAS_LIVE = "edge-mtmvis live";

/** The page's state and what the wearer can do, for both of its screens. It fires `change`. */
export class Hub extends EventTarget {
  signal = new Signal();
  /** Why the wearer's last action came to nothing. */
  problem = "";
  /** What became of the wearer's data, once they have deleted it. */
  farewell = "";
  #sync;
  #changeIsDue = false;
  #deleted = false;

  /** @param {string} token */
  constructor(token) {
    super();
    const changed = () => this.#changed();
    this.token = token;
    this.#sync = new Sync(new Client(new URL(".", location.href), token));
    this.tuner = new Tuner(this.#sync, changed);
    this.recorder = new Recorder(this.#sync, changed);
    this.sensing = new Sensing([this.recorder, this.signal], changed);
  }

  async open() {
    const kept = await this.#sync.kept("today");
    this.sensing.today = new Timeline(kept?.today);
    this.sensing.view = kept?.view ?? "";
    await this.recorder.open();
    this.tuner.open();
    setInterval(() => this.sensing.state === "live" && this.#save(), SAVE_EVERY_MS);
    document.addEventListener("visibilitychange", () =>
      document.hidden ? this.#save() : this.tuner.refresh(),
    );
    addEventListener("online", () => this.tuner.refresh());
    // A reload goes on sensing, and a computer finds out at once that it has no sensor.
    if (sessionStorage.getItem(WAS_LIVE) || !navigator.maxTouchPoints) this.sensing.start();
  }

  #save() {
    const { today, view } = this.sensing;
    if (!this.#deleted) this.#sync.keep("today", { today, view });
  }

  #changed() {
    if (this.#changeIsDue) return;
    this.#changeIsDue = true;
    queueMicrotask(() => {
      if (this.tuner.recognizer) this.sensing.use(this.tuner.recognizer);
      this.#changeIsDue = false;
      this.dispatchEvent(new Event("change"));
    });
  }

  /**
   * Does something that the wearer asked for, and shows why if it fails.
   * @param {() => unknown} action
   */
  async attempt(action) {
    this.problem = this.recorder.problem = this.tuner.problem = "";
    try {
      await action();
    } catch (error) {
      this.problem = messageOf(error);
    }
    this.#changed();
  }

  async toggle() {
    if (this.sensing.running) {
      sessionStorage.removeItem(WAS_LIVE);
      this.sensing.pause();
      this.#save();
    } else {
      sessionStorage.setItem(WAS_LIVE, "yes");
      await this.sensing.start();
    }
  }

  /**
   * @param {string} label
   * @param {number} lengthS
   */
  async record(label, lengthS) {
    if (!this.sensing.running) await this.toggle();
    if (this.sensing.running) this.recorder.start(label, this.sensing.view, lengthS);
  }

  async upload() {
    const { recording, uploaded } = this.recorder;
    if (!recording || uploaded) return;
    this.recorder.uploaded = true; // At once, so that a double tap sends it once.
    try {
      await this.tuner.upload(recording);
      this.recorder.markUploaded();
    } catch (error) {
      this.recorder.uploaded = false;
      throw error;
    }
  }

  saveCsv() {
    const { recording } = this.recorder;
    if (!recording) return;
    const name = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
    const table = recording.toCsv(this.tuner.recognizer?.manifest.subject ?? "wearer", name);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([table], { type: "text/csv" }));
    link.download = `recording-${name}.csv`;
    link.click();
  }

  /** If the server is away, nothing is deleted: without the token, its copy could not be. */
  async deleteMyData() {
    let farewell = "Your data has been deleted from the server and from this browser.";
    try {
      await this.#sync.client.deletePerson();
    } catch (error) {
      if (!(error instanceof RejectedError && error.status === 401)) {
        throw new Error(`Nothing was deleted. ${messageOf(error)}`);
      }
      farewell =
        "Your data has been deleted from this browser. The server no longer knows this device, so ask " +
        "whoever runs it to delete what it may still hold.";
    }
    this.#deleted = true;
    this.sensing.pause();
    await this.tuner.refresh(); // Lets an exchange that is under way end first.
    await this.#sync.clear();
    sessionStorage.removeItem(WAS_LIVE);
    dropToken();
    this.farewell = farewell; // Last, since the wearer may close the page on reading it.
  }
}
