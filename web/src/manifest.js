/** `manifest.json`, as export/README.md and export/manifest.schema.json define it. */

import { BundleError } from "./errors.js";

const FORMAT_VERSION = 3;

/**
 * @typedef {object} StreamEntry One three-axis sensor of one device.
 * @property {string} view
 * @property {string} sensor
 * @property {number} max_gap_s
 *
 * @typedef {object} Layout What a model listens to.
 * @property {StreamEntry[]} streams
 * @property {number} rate_hz
 * @property {number} window_samples
 * @property {number} hop_samples
 *
 * @typedef {object} Spec
 * @property {{definition: number, shape: number[]} | null} descriptors
 * @property {Record<string, number[]>} inputs
 * @property {Record<string, string>} state
 * @property {{activity: string, routine?: string}} heads
 * @property {string[]} abilities
 *
 * @typedef {object} FilterSettings
 * @property {number} switch_chance
 * @property {number} sharpness
 * @property {number} unknown_sharpness
 * @property {number} confidence_slope
 * @property {number} confidence_offset
 *
 * @typedef {object} Facts
 * @property {string} checksum
 * @property {string} precision
 * @property {string | null} subject
 * @property {number | null} version The fine-tuner's count for this person.
 * @property {string[]} labels
 * @property {string[]} routines
 * @property {string[]} views
 * @property {string | null} descriptor_id
 * @property {number} unknown_threshold
 * @property {{tflite?: {sha256: string}}} files
 * @property {{probabilities: number[], unknown: number, routine?: number[], tolerance: number}} self_check
 * @property {Spec} spec
 * @property {FilterSettings} filter
 * @property {{lag_s: number, activities: {label: string, least_s: number, least_gap_s: number}[]} | null} [events]
 *
 * @typedef {Layout & Facts} Manifest The file's fields, with what a missing one means filled in.
 */

/** @param {Uint8Array<ArrayBuffer>} bytes */
export async function sha256(bytes) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * What a manifest with no `filter` means.
 * @param {number} unknownThreshold
 * @returns {FilterSettings}
 */
export function defaultFilter(unknownThreshold) {
  return {
    switch_chance: 0.04,
    sharpness: 1.5,
    unknown_sharpness: 4 / Math.max(unknownThreshold, 1e-6),
    confidence_slope: 0.5,
    confidence_offset: 0,
  };
}

/**
 * What a manifest with no `spec` means.
 * @param {Manifest & {state_size: number}} fields
 * @returns {Spec}
 */
function firstSpec({ streams, window_samples, descriptor_id, routines, state_size }) {
  const inputs = { windows: [streams.length, 3, window_samples], present: [streams.length] };
  const hasRoutines = routines?.length > 0;
  return {
    descriptors: descriptor_id ? { definition: 1, shape: [4, 16] } : null,
    inputs: hasRoutines ? { ...inputs, state: [state_size] } : inputs,
    state: hasRoutines ? { state: "next_state" } : {},
    heads: { activity: "probabilities", routine: hasRoutines ? "routine" : undefined },
    abilities: descriptor_id && !hasRoutines ? ["serve"] : [],
  };
}

/**
 * @param {Uint8Array} bytes
 * @returns {Promise<Manifest>}
 */
export async function decodeManifest(bytes) {
  const text = new TextDecoder().decode(bytes);
  let fields;
  try {
    fields = JSON.parse(text);
  } catch {
    throw new BundleError("manifest.json is damaged: it is not JSON.");
  }
  if (fields?.format_version > FORMAT_VERSION) {
    throw new BundleError(
      `The bundle has format version ${fields.format_version}, which is newer than this library's ` +
        `(${FORMAT_VERSION}). Upgrade edge-mtmvis.`,
    );
  }
  const unsigned = text.replace(fields?.checksum, "0".repeat(64)).replace(/[ \t\r\n]/g, "");
  if ((await sha256(new TextEncoder().encode(unsigned))) !== fields?.checksum) {
    throw new BundleError("manifest.json is damaged or was edited: its checksum does not match.");
  }
  return {
    version: null,
    routines: [],
    ...fields,
    spec: fields.spec ?? firstSpec(fields),
    filter: fields.filter ?? defaultFilter(fields.unknown_threshold),
  };
}

/**
 * Whether two models take the same windows.
 * @param {Layout} first
 * @param {Layout} second
 */
export function feedAlike(first, second) {
  /** @param {Layout} layout */
  const feed = ({ streams, rate_hz, window_samples, hop_samples }) =>
    JSON.stringify([streams.map((s) => [s.view, s.sensor]), rate_hz, window_samples, hop_samples]);
  return feed(first) === feed(second);
}

/**
 * A window [streams, 3, samples] from a formula, so a bundle holds nobody's motion.
 * @param {Layout} layout
 */
export function selfCheckWindow({ streams, window_samples }) {
  return Float32Array.from({ length: streams.length * 3 * window_samples }, (_, index) => {
    const channel = Math.floor(index / window_samples);
    const t = index % window_samples;
    return Math.sin(0.3 * t + channel) + 0.5 * Math.sin(0.07 * t * ((channel % 5) + 1)) + 3 * (channel % 3);
  });
}

/**
 * How many values a port of that shape has.
 * @param {number[]} shape
 */
export function sizeOf(shape) {
  return shape.reduce((product, length) => product * length, 1);
}
