/** @import { Frame } from "../src/index.js" */

const SHOWN_S = 5;
/** In m/s², above and below the middle. */
const RANGE = 22;

/** The last few seconds of acceleration, drawn as they come. */
export class Signal {
  /** @type {HTMLCanvasElement | undefined} */
  canvas;
  /** @type {Frame[]} */
  #frames = [];
  #drawIsDue = false;

  /** @param {Frame} frame */
  push(frame) {
    if (!frame.readings.acc) return;
    this.#frames.push(frame);
    while (this.#frames[0].timeS < frame.timeS - SHOWN_S) this.#frames.shift();
    if (this.canvas && !this.#drawIsDue) {
      this.#drawIsDue = true;
      requestAnimationFrame(() => this.#draw());
    }
  }

  interrupt() {
    this.#frames = [];
    this.#draw();
  }

  #draw() {
    this.#drawIsDue = false;
    const pen = this.canvas?.getContext("2d");
    if (!pen) return;
    const { canvas } = pen;
    const { width, height } = canvas;
    const colours = getComputedStyle(canvas);
    const nowS = this.#frames.at(-1)?.timeS ?? 0;
    pen.clearRect(0, 0, width, height);
    pen.lineWidth = 3;
    pen.lineJoin = "round";
    for (const axis of [0, 1, 2]) {
      pen.strokeStyle = colours.getPropertyValue(`--colour-${axis}`);
      pen.beginPath();
      for (const { timeS, readings } of this.#frames) {
        pen.lineTo(width * (1 - (nowS - timeS) / SHOWN_S), (height / 2) * (1 - readings.acc[axis] / RANGE));
      }
      pen.stroke();
    }
  }
}
