import { clear, createStore, del, get, keys, set } from "idb-keyval";
import { Bundle } from "./bundle.js";
import { BundleError, RejectedError } from "./errors.js";

/** @import { Change, Client } from "./client.js" */
/** @import { Stage } from "./stage.js" */

const WAIT_S = 20;
/** These say that the stage itself is at fault, so sending it again cannot help. */
const STAGE_REJECTED = [409, 413, 422];

/** Keeps one person's waiting stages and bundle in the browser's storage, and in step with the fine-tuner. */
export class Sync {
  #store;
  #lastMs = 0;

  /** @param {Client} client */
  constructor(client) {
    this.client = client;
    this.#store = createStore(`edge-mtmvis ${client.person}`, "values");
  }

  /**
   * Puts a stage in the outbox, where it survives a reload. `send` takes it from there.
   * @param {Stage} stage
   */
  async upload(stage) {
    // Ids sort in the order of their making.
    this.#lastMs = Math.max(Date.now(), this.#lastMs + 1);
    const id = `${this.#lastMs}-${crypto.randomUUID()}`;
    await set(`outbox/${id}`, stage.encode(), this.#store);
    return id;
  }

  /** The ids of the stages whose outcome is not known yet, oldest first. */
  async waiting() {
    const names = (await keys(this.#store)).map(String);
    return names.filter((name) => name.startsWith("outbox/")).map((name) => name.slice("outbox/".length));
  }

  /**
   * Sends the outbox in order, and yields each outcome. If this throws, the rest go on waiting.
   * @returns {AsyncGenerator<Change>}
   */
  async *send() {
    for (const id of await this.waiting()) {
      const stage = await get(`outbox/${id}`, this.#store);
      if (!stage) continue; // Another tab has sent it.
      try {
        yield await this.outcome(await this.client.upload(id, stage));
      } catch (error) {
        if (!(error instanceof RejectedError && STAGE_REJECTED.includes(error.status))) throw error;
        await set(`rejected/${id}`, stage, this.#store);
        yield { id, kind: "stage", state: "failed", reason: error.message };
      }
      await del(`outbox/${id}`, this.#store);
    }
  }

  /**
   * Waits until the change has left the server's queue.
   * @param {Change} change
   */
  async outcome(change) {
    while (change.state === "queued") change = await this.client.change(change.id, WAIT_S);
    return change;
  }

  /** The bundle that `pull` last kept, unless it is damaged. */
  async stored() {
    const files = await get("bundle", this.#store);
    try {
      return files ? await Bundle.fromFiles(files) : undefined;
    } catch (error) {
      if (error instanceof BundleError) return undefined;
      throw error;
    }
  }

  /**
   * Downloads the person's bundle if it is new, and keeps it once `load` has accepted it.
   * @param {{checksum: string} | undefined} have The manifest of the bundle in use.
   * @param {(bundle: Bundle) => Promise<unknown>} load
   */
  async pull(have, load) {
    const bundle = await this.client.download(have);
    if (!bundle) return;
    await load(bundle);
    await set("bundle", bundle.files, this.#store);
  }

  /**
   * Reads something of the person's that `keep` stored.
   * @param {string} name
   */
  kept(name) {
    return get(`kept/${name}`, this.#store);
  }

  /**
   * Stores something of the person's, so that `clear` removes it too.
   * @param {string} name
   * @param {unknown} value
   */
  keep(name, value) {
    return set(`kept/${name}`, value, this.#store);
  }

  /** Removes all that this browser holds about the person. */
  async clear() {
    await clear(this.#store);
  }
}
