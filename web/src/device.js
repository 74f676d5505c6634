/** @import { Prediction } from "./labeller.js" */
/** @import { Manifest } from "./manifest.js" */
/** @import { Frame } from "./motion.js" */
/** @import { Recognizer } from "./recognizer.js" */
/** @import { Stream, StreamOptions } from "./stream.js" */

/**
 * The view that a phone most likely is.
 * @param {Manifest} manifest
 */
export function likelyView({ views }) {
  return views.find((view) => /phone|pocket|thigh/.test(view)) ?? views[0];
}

/** One device's frames to predictions. It waits for no sensor that the device has never reported. */
export class Device {
  /** @type {string[]} The view's sensors that have given a reading. */
  sensors = [];
  #open;
  #wanted;
  /** @type {Stream | undefined} */
  #stream;

  /**
   * @param {Recognizer} recognizer
   * @param {(prediction: Prediction) => void} listener
   * @param {Omit<StreamOptions, "sensors">} [options]
   */
  constructor(recognizer, listener, { view = likelyView(recognizer.manifest), ...options } = {}) {
    this.#wanted = recognizer.manifest.streams.filter((s) => s.view === view).map((s) => s.sensor);
    this.#open = () => recognizer.stream(listener, { ...options, view, sensors: this.sensors });
  }

  /** The view's sensors that have given none. */
  get missing() {
    return this.#wanted.filter((sensor) => !this.sensors.includes(sensor));
  }

  /** @param {Frame} frame */
  push({ timeS, readings }) {
    if (this.#wanted.some((sensor) => readings[sensor] && !this.sensors.includes(sensor))) {
      this.flush();
      this.sensors = this.#wanted.filter((sensor) => readings[sensor] || this.sensors.includes(sensor));
      this.#stream = this.#open();
    }
    for (const sensor of this.sensors)
      if (readings[sensor]) this.#stream?.push(sensor, timeS, readings[sensor]);
  }

  /** Resolves once the listener has had every window that is complete. */
  async answered() {
    await this.#stream?.answered();
  }

  /** Answers the windows that were still waiting, and starts again as a new recording. */
  async flush() {
    await this.#stream?.flush();
  }
}
