/** The fine-tuner's calls, as export/protocol.md defines them. */

import { Bundle } from "./bundle.js";
import { RejectedError, ServerAwayError } from "./errors.js";

/**
 * @typedef {object} Change A stage, or another change to the person's model. Accuracies are percentages.
 * @property {string} id
 * @property {"stage" | "forget" | "rollback" | "move"} kind
 * @property {"queued" | "applied" | "repeated" | "refused" | "failed"} state
 * @property {string | null} reason
 * @property {number | null} [version]
 * @property {string[]} [new_activities]
 * @property {number | null} [accuracy_before]
 * @property {number | null} [accuracy_after]
 * @property {number | null} [others_before] The recall of the activities that the stage did not have.
 * @property {number | null} [others_after]
 * @property {Record<string, number>} [gained] Those of them that moved, and by how many points.
 * @property {Record<string, number>} [lost]
 */

const TOKEN = /^([0-9a-f]{16})\.[\w-]{43}$/;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const TIMEOUT_S = 60;

/**
 * The part of a token that all of a person's devices share, or undefined if it is not a token.
 * @param {string} token
 */
export function personOf(token) {
  return TOKEN.exec(token)?.[1];
}

export class Client {
  #server;
  #token;

  /**
   * @param {string | URL} server It must have the page's own origin, as behind one reverse proxy.
   * @param {string} token
   */
  constructor(server, token) {
    const url = new URL(server, globalThis.location?.href);
    if (url.protocol !== "https:" && !LOOPBACK.test(url.hostname)) {
      throw new RangeError(`Plain HTTP goes to loopback only, not to ${url.hostname}. Use https://.`);
    }
    const person = personOf(token);
    if (!person) throw new RangeError("That is not a token. `edge-mtmvis devices add` makes one.");
    this.person = person;
    this.#server = url.origin + url.pathname.replace(/\/$/, "");
    this.#token = token;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {{body?: Uint8Array<ArrayBuffer>, headers?: Record<string, string>}} [request]
   */
  async #call(method, path, { body, headers } = {}) {
    let status;
    let content;
    try {
      const response = await fetch(`${this.#server}/v1/${path}`, {
        method,
        body,
        headers: { ...headers, Authorization: `Bearer ${this.#token}` },
        cache: "no-store",
        redirect: "error",
        signal: AbortSignal.timeout(1000 * TIMEOUT_S),
      });
      status = response.status;
      content = new Uint8Array(await response.arrayBuffer());
    } catch (cause) {
      throw new ServerAwayError("The server cannot be reached.", { cause });
    }
    if (status < 400) return { status, content };
    const { detail } = decode(content, "detail");
    throw status === 408 || status === 429 || status >= 500
      ? new ServerAwayError(detail)
      : new RejectedError(status, detail);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Uint8Array<ArrayBuffer>} [body]
   * @returns {Promise<Change>}
   */
  async #change(method, path, body) {
    const headers = body && { "Content-Type": "application/octet-stream" };
    return decode((await this.#call(method, path, { body, headers })).content, "state");
  }

  /**
   * Queues a stage. Sending it again under the same id changes nothing.
   * @param {string} id
   * @param {Uint8Array<ArrayBuffer>} stage
   */
  upload(id, stage) {
    return this.#change("PUT", `stages/${id}`, stage);
  }

  /**
   * The change, after waiting up to `waitS` for it to leave the queue.
   * @param {string} id
   */
  change(id, waitS = 0) {
    return this.#change("GET", `changes/${id}?wait_s=${waitS}`);
  }

  /**
   * Learns a refused stage anyway.
   * @param {string} id
   */
  force(id) {
    return this.#change("POST", `stages/${id}/force`);
  }

  /** @param {number} version 0 is the model for newcomers. */
  restore(version) {
    return this.#change("POST", `versions/${version}/restore`);
  }

  /** @param {string} label */
  forget(label) {
    return this.#change("DELETE", `activities?${new URLSearchParams({ label })}`);
  }

  /** Removes the person's models, stages and tokens from the server, for good. */
  async deletePerson() {
    const { status } = await this.#call("DELETE", "person");
    if (status !== 202 && status !== 204) throw new ServerAwayError(NOT_THE_SERVER);
  }

  /**
   * The person's bundle, or undefined if it is the one with that manifest.
   * @param {{checksum: string}} [have]
   */
  async download(have) {
    const headers = have && { "If-None-Match": `"${have.checksum}-tflite"` };
    const { status, content } = await this.#call("GET", "bundle?formats=tflite", { headers });
    return status === 304 ? undefined : Bundle.fromZip(content);
  }
}

const NOT_THE_SERVER = "Something other than the fine-tuner answered.";

/**
 * An answer's JSON. One without that field is a proxy's or a captive portal's, and settles nothing.
 * @param {Uint8Array} content
 * @param {string} field
 */
function decode(content, field) {
  let answer;
  try {
    answer = JSON.parse(new TextDecoder().decode(content));
  } catch {
    throw new ServerAwayError(NOT_THE_SERVER);
  }
  if (typeof answer?.[field] !== "string") throw new ServerAwayError(NOT_THE_SERVER);
  return answer;
}
