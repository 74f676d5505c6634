import { EventFinder } from "./events.js";
import { Labeller } from "./labeller.js";
import { Windower } from "./windower.js";

/** @import { FoundEvent } from "./events.js" */
/** @import { Prediction } from "./labeller.js" */
/** @import { Recognizer } from "./recognizer.js" */
/** @import { Window } from "./windower.js" */
/**
 * @typedef {object} StreamOptions
 * @property {string} [view] The one device that feeds the stream. By default, all of the model's do.
 * @property {string[]} [sensors] Those that it has. A window waits for no others.
 * @property {boolean} [describe] Give each prediction its descriptors, for a `Stage`.
 * @property {(event: FoundEvent) => void} [onEvent] Called once for each event, if the model has events.
 */

/**
 * Live readings to predictions, in constant memory. Values are in Android's units and signs, and times
 * are on one clock. The engine is asynchronous, so the listener is called just after `push` returns.
 */
export class Stream {
  #recognizer;
  #listener;
  #describe;
  #onEvent;
  /** @type {EventFinder | undefined} */
  #events;
  #sources;
  #layout;
  #windower;
  #droppedBefore = 0;
  /** @type {Labeller | undefined} */
  #labeller;
  #answered = Promise.resolve();

  /**
   * @param {Recognizer} recognizer
   * @param {(prediction: Prediction) => void} listener
   * @param {StreamOptions} options
   */
  constructor(recognizer, listener, { view, sensors, describe = false, onEvent }) {
    const { streams } = recognizer.manifest;
    this.#recognizer = recognizer;
    this.#layout = recognizer.manifest;
    this.#listener = listener;
    this.#describe = describe;
    this.#onEvent = onEvent;
    this.#sources = streams.filter(
      (s) => s.view === (view ?? s.view) && (sensors?.includes(s.sensor) ?? true),
    );
    if (!this.#sources.length) {
      const names = streams.map((s) => `${s.view}/${s.sensor}`).join(", ");
      throw new RangeError(`The model takes ${names}, and none of those was offered.`);
    }
    this.#windower = this.#newWindower();
  }

  #newWindower() {
    const places = this.#sources.map((source) => this.#layout.streams.indexOf(source));
    return new Windower(this.#layout, places, (window) => this.#then(() => this.#answer(window)));
  }

  /** How many readings were invalid, had a stray time, or came after their windows. */
  get dropped() {
    return this.#droppedBefore + this.#windower.dropped;
  }

  /**
   * One reading, or many of one sensor in any order. It throws a `ReadingsError` for a wrong unit or clock.
   * @param {string} sensor
   * @param {number | ArrayLike<number>} timeS
   * @param {ArrayLike<number> | ArrayLike<number>[]} xyz For many, a row for each time.
   * @param {string} [view] Needed only if several of the stream's views have that sensor.
   */
  push(sensor, timeS, xyz, view) {
    const source = this.#sourceOf(sensor, view);
    const single = typeof timeS === "number";
    if (xyz.length !== (single ? 3 : timeS.length)) throw new RangeError("Give x, y and z for each time.");
    try {
      if (single) {
        this.#windower.push(source, Math.round(timeS * 1e6), /** @type {ArrayLike<number>} */ (xyz));
      } else {
        const rows = /** @type {ArrayLike<number>[]} */ (xyz);
        const readings = Array.from(timeS, (time, at) => ({ timeUs: Math.round(time * 1e6), xyz: rows[at] }));
        this.#windower.pushMany(source, readings);
      }
    } catch (error) {
      this.#startAfresh();
      throw error;
    }
  }

  /**
   * @param {string} sensor
   * @param {string | undefined} view
   */
  #sourceOf(sensor, view) {
    let found = -1;
    for (let index = 0; index < this.#sources.length; index++) {
      const source = this.#sources[index];
      if (source.sensor !== sensor || (view !== undefined && source.view !== view)) continue;
      if (found >= 0) throw new RangeError(`Several views have ${sensor}. Name the view.`);
      found = index;
    }
    if (found < 0) throw new RangeError(`This stream has no sensor ${view ? `${view}/` : ""}${sensor}.`);
    return found;
  }

  /** Resolves once the listener has had every window that is complete. */
  answered() {
    return this.#answered;
  }

  /** Answers the windows that were still waiting, and starts again as a new recording. */
  flush() {
    this.#windower.flush();
    return this.#startAfresh();
  }

  #startAfresh() {
    this.#droppedBefore = this.dropped;
    this.#windower = this.#newWindower();
    return this.#then(() => {
      this.#labeller = undefined;
      this.#tell(this.#events?.flush());
    });
  }

  /**
   * Steps run in order. One that fails is reported as an event listener's error is, and the rest go on.
   * @param {() => void | Promise<void>} step
   */
  #then(step) {
    this.#answered = this.#answered.then(step).catch((error) => reportError(error));
    return this.#answered;
  }

  /** @param {Window} window */
  async #answer(window) {
    const prediction = await this.#recognizer.withClassifier((classifier) => {
      if (this.#labeller?.classifier !== classifier) {
        this.#labeller = new Labeller(classifier);
        this.#tell(this.#events?.flush());
        this.#events = classifier.manifest.events ? new EventFinder(classifier.manifest) : undefined;
      }
      return this.#labeller.label(window, this.#describe);
    });
    this.#listener(prediction);
    this.#tell(this.#events?.add(prediction));
  }

  /** @param {FoundEvent | undefined} event */
  #tell(event) {
    if (event) this.#onEvent?.(event);
  }
}
