import { unzipSync } from "fflate";
import { BundleError } from "./errors.js";
import { decodeManifest, sha256 } from "./manifest.js";

/** @import { Manifest } from "./manifest.js" */
/** @typedef {Record<string, Uint8Array<ArrayBuffer> | undefined>} Files By name. */

const MANIFEST = "manifest.json";
const MODEL = "model.tflite";
const MAX_FILE_BYTES = 64 << 20;

/** A manifest and its TFLite file, whose checksums match. */
export class Bundle {
  /**
   * Use `fetch`, `fromZip` or `fromFiles`, which check what they are given.
   * @param {Manifest} manifest
   * @param {Uint8Array<ArrayBuffer>} model
   * @param {Files} files What to store, for `fromFiles`.
   */
  constructor(manifest, model, files) {
    this.manifest = manifest;
    this.model = model;
    this.files = files;
  }

  /** @param {Files} files */
  static async fromFiles(files) {
    const { [MANIFEST]: text, [MODEL]: model } = files;
    if (!text) throw new BundleError(`This is not a bundle: it has no ${MANIFEST}.`);
    const manifest = await decodeManifest(text);
    if (!model || !manifest.files.tflite) {
      throw new BundleError(
        `The bundle has no ${MODEL}, which browsers run. Export it with --format tflite.`,
      );
    }
    if ((await sha256(model)) !== manifest.files.tflite.sha256) {
      throw new BundleError(`${MODEL} is damaged: its checksum does not match.`);
    }
    return new Bundle(manifest, model, files);
  }

  /** @param {Uint8Array} zip As the fine-tuner sends it. */
  static async fromZip(zip) {
    let files;
    try {
      files = unzipSync(zip, {
        filter: ({ name, originalSize }) =>
          [MANIFEST, MODEL].includes(name) && originalSize <= MAX_FILE_BYTES,
      });
    } catch {
      throw new BundleError("The bundle is damaged: it is not a whole zip.");
    }
    return Bundle.fromFiles(/** @type {Files} */ (files));
  }

  /** @param {string | URL} folder The address of a folder that `export` wrote. */
  static async fetch(folder) {
    const download = async (/** @type {string} */ name) => {
      const response = await fetch(`${String(folder).replace(/\/$/, "")}/${name}`, { cache: "no-cache" });
      return [name, response.ok ? new Uint8Array(await response.arrayBuffer()) : undefined];
    };
    return Bundle.fromFiles(Object.fromEntries(await Promise.all([MANIFEST, MODEL].map(download))));
  }
}
