/** The errors that a caller can act on. Each message says why, and what to do. */

/** A bundle is damaged, or newer than this library. */
export class BundleError extends Error {
  /** @override */
  name = "BundleError";
}

/** The fine-tuner cannot be reached, or is busy. The same call may work later. */
export class ServerAwayError extends Error {
  /** @override */
  name = "ServerAwayError";
}

/** The fine-tuner turned a request down. */
export class RejectedError extends Error {
  /** @override */
  name = "RejectedError";

  /**
   * @param {number} status The HTTP status.
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Live readings are in a wrong unit, or on a wrong clock. The stream has started a new recording. */
export class ReadingsError extends Error {
  /** @override */
  name = "ReadingsError";

  /**
   * @param {string} kind The cause, as "What to refuse" in export/README.md names it.
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/** The browser gives this page no motion. */
export class MotionError extends Error {
  /** @override */
  name = "MotionError";

  /**
   * @param {"denied" | "absent" | "needs-tap"} kind
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
