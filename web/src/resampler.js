/** One stream's readings, at any rate, to its part of a window. export/README.md has the rules. */

import { Track } from "./track.js";

/** @import { Layout } from "./manifest.js" */
/** @typedef {{low: number, high: number}} Run Readings with no gap between them; `high` is past the last. */

/** How far the low-pass filter reaches on each side, in samples at the model's rate. */
export const MARGIN = 10;
const MAX_FACTOR = 256;

/** @type {Float64Array[]} */
const kernels = [];

/**
 * The centre and one side of a Hamming-windowed sinc that stops at the model's Nyquist rate.
 * @param {number} factor
 */
function kernelFor(factor) {
  if (!kernels[factor]) {
    const weights = Float64Array.from({ length: MARGIN * factor + 1 }, (_, j) => {
      const angle = (Math.PI * 0.84 * j) / factor;
      return j ? (Math.sin(angle) / angle) * (0.54 + 0.46 * Math.cos((Math.PI * j) / (MARGIN * factor))) : 1;
    });
    const bothSides = 2 * weights.reduce((sum, weight) => sum + weight) - 1;
    kernels[factor] = weights.map((weight) => weight / bothSides);
  }
  return kernels[factor];
}

/** Windows are placed by `originUs`, where window 0 starts, and by their `number`. */
export class Resampler {
  track = new Track();
  #samples;
  #periodUs;
  #hopUs;
  #spanUs;
  #maxGapUs;
  /** The finer grid that the filter reads. */
  #fine = new Float32Array(0);

  /**
   * @param {Layout} layout
   * @param {number} place Among the layout's streams.
   */
  constructor(layout, place) {
    this.place = place;
    this.#samples = layout.window_samples;
    this.#periodUs = 1e6 / layout.rate_hz;
    this.#hopUs = layout.hop_samples * this.#periodUs;
    this.#spanUs = (layout.window_samples - 1) * this.#periodUs;
    this.#maxGapUs = layout.streams[place].max_gap_s * 1e6;
  }

  /**
   * Whether the window has all the readings that it will use. A filtered one uses some after its end.
   * @param {number} originUs
   * @param {number} number
   */
  isComplete(originUs, number) {
    const reachUs = this.track.lastUs - originUs - this.#spanUs;
    if (reachUs / this.#hopUs < number) return false;
    if ((reachUs - MARGIN * this.#periodUs) / this.#hopUs >= number) return true;
    return this.#factor(originUs + number * this.#hopUs, { low: 0, high: this.track.size }) === 1;
  }

  /**
   * Writes this stream's part of the window, if it is present, and says whether it is.
   * @param {number} originUs
   * @param {number} number
   * @param {Float32Array} window [streams, 3, samples]
   */
  fill(originUs, number, window) {
    const run = this.#runCovering(originUs, number);
    if (!run) return false;
    const offsetUs = number * this.#hopUs;
    const factor = this.#factor(originUs + offsetUs, run);
    const part = window.subarray(this.place * 3 * this.#samples, (this.place + 1) * 3 * this.#samples);
    if (factor === 1) {
      this.#interpolate(run, originUs, offsetUs, this.#periodUs, part);
    } else {
      const steps = (this.#samples - 1 + 2 * MARGIN) * factor + 1;
      if (this.#fine.length !== 3 * steps) this.#fine = new Float32Array(3 * steps);
      this.#interpolate(
        run,
        originUs,
        offsetUs - MARGIN * this.#periodUs,
        this.#periodUs / factor,
        this.#fine,
      );
      this.#lowPass(factor, part);
    }
    return true;
  }

  /**
   * @param {number} originUs
   * @param {number} number
   * @returns {Run | undefined}
   */
  #runCovering(originUs, number) {
    const { timeUs, size } = this.track;
    const leastSpanUs = (this.#samples - 2) * this.#periodUs;
    let low = 0;
    while (low < size && (timeUs[low] - originUs - this.#periodUs) / this.#hopUs <= number) {
      let high = low + 1;
      while (high < size && timeUs[high] - timeUs[high - 1] <= this.#maxGapUs) high++;
      if ((timeUs[high - 1] - originUs - leastSpanUs) / this.#hopUs >= number) return { low, high };
      low = high;
    }
    return undefined;
  }

  /**
   * How many times denser than the model's rate the window's readings are.
   * @param {number} startUs
   * @param {Run} run
   */
  #factor(startUs, { low, high }) {
    const pastEndUs = Math.floor(startUs + this.#spanUs) + 1;
    const count = this.track.firstFrom(pastEndUs, low, high) - this.track.firstFrom(startUs, low, high);
    const factor = Math.floor((10 * count + 9 * this.#samples - 1) / (10 * this.#samples));
    return Math.max(1, Math.min(MAX_FACTOR, factor));
  }

  /**
   * Fills `out` [3, points] with a grid that starts `firstUs` after the origin.
   * @param {Run} run
   * @param {number} originUs
   * @param {number} firstUs
   * @param {number} stepUs
   * @param {Float32Array} out
   */
  #interpolate({ low, high }, originUs, firstUs, stepUs, out) {
    const { timeUs, xyz } = this.track;
    const points = out.length / 3;
    let before = low;
    for (let point = 0; point < points; point++) {
      const atUs = firstUs + point * stepUs;
      while (before + 1 < high && timeUs[before + 1] - originUs <= atUs) before++;
      const sinceUs = atUs - (timeUs[before] - originUs);
      const between = before + 1 < high && sinceUs > 0;
      const share = between ? sinceUs / (timeUs[before + 1] - timeUs[before]) : 0;
      const from = 3 * before;
      const to = between ? from + 3 : from;
      for (let axis = 0; axis < 3; axis++) {
        out[axis * points + point] = xyz[from + axis] + share * (xyz[to + axis] - xyz[from + axis]);
      }
    }
  }

  /**
   * @param {number} factor
   * @param {Float32Array} out [3, samples]
   */
  #lowPass(factor, out) {
    const kernel = kernelFor(factor);
    const fine = this.#fine;
    const samples = this.#samples;
    const steps = fine.length / 3;
    for (let sample = 0; sample < samples; sample++) {
      const atX = (sample + MARGIN) * factor;
      const atY = atX + steps;
      const atZ = atY + steps;
      let x = kernel[0] * fine[atX];
      let y = kernel[0] * fine[atY];
      let z = kernel[0] * fine[atZ];
      for (let j = 1; j < kernel.length; j++) {
        x += kernel[j] * (fine[atX - j] + fine[atX + j]);
        y += kernel[j] * (fine[atY - j] + fine[atY + j]);
        z += kernel[j] * (fine[atZ - j] + fine[atZ + j]);
      }
      out[sample] = x;
      out[samples + sample] = y;
      out[2 * samples + sample] = z;
    }
  }
}
