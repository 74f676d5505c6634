/** Activity recognition in the browser, on the device itself. web/README.md shows how to use it. */

export { benchmark } from "./benchmark.js";
export { Bundle } from "./bundle.js";
export { Client } from "./client.js";
export { Device } from "./device.js";
export { loadEngine } from "./engine.js";
export { BundleError, MotionError, ReadingsError, RejectedError, ServerAwayError } from "./errors.js";
export { watchMotion } from "./motion.js";
export { UNKNOWN } from "./names.js";
export { Recognizer } from "./recognizer.js";
export { Recording } from "./recording.js";
export { Stage } from "./stage.js";
export { Stream } from "./stream.js";
export { Sync } from "./sync.js";

/** @typedef {import("./client.js").Change} Change */
/** @typedef {import("./events.js").FoundEvent} FoundEvent */
/** @typedef {import("./labeller.js").Prediction} Prediction */
/** @typedef {import("./manifest.js").Manifest} Manifest */
/** @typedef {import("./motion.js").Frame} Frame */
