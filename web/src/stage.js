/** Labelled descriptors for the fine-tuner, as export/protocol.md defines them. They hold no motion. */

import { sizeOf } from "./manifest.js";
import { checkedName } from "./names.js";

/** @import { Manifest } from "./manifest.js" */

const FORMAT_VERSION = 2;
const MAX_WINDOWS = 4096;
const MAX_LABELS = 128;
const MAX_BYTES = 16 << 20;
/** More than the header and the longest labels take. */
const MAX_HEADER_BYTES = 64 << 10;
const LARGEST_HALF = 65504;

/**
 * The bits of the nearest IEEE half float, ties to even. `Float16Array` is too new for many phones.
 * @param {number} value
 */
export function halfBits(value) {
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const size = Math.min(Math.abs(value), LARGEST_HALF);
  const exponent = Math.max(Math.floor(Math.log2(size)), -14);
  const steps = size / 2 ** (exponent - 10);
  const nearest = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
  // A normal number has 1,024 steps or more, which carry its leading bit into the exponent.
  return sign | (((exponent + 14) << 10) + nearest);
}

/** @param {number[]} values */
function bigEndian16(values) {
  return values.flatMap((value) => [value >> 8, value & 0xff]);
}

export class Stage {
  #id;
  #streams;
  #definition;
  #width;
  /** @type {string[]} */
  #labels = [];
  /** @type {{code: number, present: number[], halves: number[]}[]} */
  #windows = [];

  /** @param {Pick<Manifest, "descriptor_id" | "streams" | "spec">} manifest */
  constructor({ descriptor_id, streams, spec }) {
    if (!descriptor_id || !spec.descriptors)
      throw new RangeError("This model has no descriptors to learn from.");
    this.#id = descriptor_id;
    this.#streams = streams.length;
    this.#definition = spec.descriptors.definition;
    this.#width = sizeOf(spec.descriptors.shape);
  }

  get windows() {
    return this.#windows.length;
  }

  /** Whether it has as many windows as a stage can surely hold. */
  get full() {
    const windowBytes = 1 + this.#streams * (1 + 2 * this.#width);
    return this.windows >= Math.min(MAX_WINDOWS, Math.floor((MAX_BYTES - MAX_HEADER_BYTES) / windowBytes));
  }

  /**
   * Adds one window. Add them in order of time.
   * @param {string} label An activity, or `unknown` for none of them.
   * @param {{present: ArrayLike<number>, descriptors: ArrayLike<number> | undefined}} prediction
   */
  add(label, { present, descriptors }) {
    if (descriptors?.length !== this.#streams * this.#width) {
      throw new RangeError(
        "A stage takes the predictions of its own model, from a stream with `describe: true`.",
      );
    }
    if (this.full) throw new RangeError(`The stage is full at ${this.windows} windows. Start another.`);
    const name = checkedName(label);
    if (!this.#labels.includes(name)) {
      if (this.#labels.length === MAX_LABELS) throw new RangeError(`A stage has up to ${MAX_LABELS} labels.`);
      this.#labels.push(name);
    }
    const kept = Array.from(descriptors).filter((_, index) => present[Math.floor(index / this.#width)]);
    this.#windows.push({
      code: this.#labels.indexOf(name),
      present: Array.from(present),
      halves: kept.map(halfBits),
    });
  }

  encode() {
    if (!this.windows) throw new RangeError("The stage has no window.");
    const utf8 = new TextEncoder();
    const names = this.#labels.map((label) => utf8.encode(label));
    const windowsAs32Bits = [0, this.windows];
    return Uint8Array.from([
      ...utf8.encode("MTMS"),
      ...bigEndian16([FORMAT_VERSION]),
      ...utf8.encode(this.#id),
      ...bigEndian16([this.#streams, names.length, ...windowsAs32Bits, this.#definition, this.#width]),
      ...names.flatMap((name) => [...bigEndian16([name.length]), ...name]),
      ...this.#windows.map(({ code }) => code),
      ...this.#windows.flatMap(({ present }) => present),
      ...this.#windows.flatMap(({ halves }) => bigEndian16(halves)),
    ]);
  }
}
