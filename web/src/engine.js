/** LiteRT.js, on the processor: models this small lose more on the way to a GPU than they gain there. */

import { getGlobalLiteRtPromise, loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";

/** @import { CompiledModel } from "@litertjs/core" */
/** @typedef {Record<string, Float32Array<ArrayBuffer>>} Ports Each port's values, by its name. */

/**
 * Fetches and compiles LiteRT's WebAssembly, once for the page.
 * @param {string | URL} [folder] Where the files of `@litertjs/core/wasm` are served. It may be left out
 *   if the page has an import map, or has loaded LiteRT itself.
 */
export function loadEngine(folder) {
  return (
    getGlobalLiteRtPromise() ??
    loadLiteRt(String(folder ?? new URL("../wasm/", import.meta.resolve("@litertjs/core"))))
  );
}

export class Engine {
  #model;
  #shapes;

  /**
   * @param {CompiledModel} model
   * @param {Record<string, number[]>} inputs Each one's shape, without the batch.
   */
  constructor(model, inputs) {
    this.#model = model;
    this.#shapes = Object.entries(inputs).map(([name, shape]) => ({ name, shape: [1, ...shape] }));
  }

  /**
   * @param {Uint8Array} file
   * @param {Record<string, number[]>} inputs
   */
  static async open(file, inputs) {
    return new Engine(await loadAndCompile(file, { accelerator: "wasm" }), inputs);
  }

  /**
   * One window. Tensors live in WebAssembly's memory, so each must be deleted.
   * @param {Ports} inputs
   * @param {string[]} wanted The outputs to copy out.
   * @returns {Promise<Ports>}
   */
  async run(inputs, wanted) {
    /** @type {Record<string, Tensor>} */
    const given = {};
    /** @type {Record<string, Tensor>} */
    let made = {};
    try {
      for (const { name, shape } of this.#shapes) given[name] = new Tensor(inputs[name], shape);
      made = await this.#model.run(given);
      return /** @type {Ports} */ (
        Object.fromEntries(wanted.map((name) => [name, made[name].toTypedArray()]))
      );
    } finally {
      for (const tensor of [...Object.values(given), ...Object.values(made)]) tensor.delete();
    }
  }

  close() {
    this.#model.delete();
  }
}
