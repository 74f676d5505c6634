/** The device's own sensors, in Android's units and signs. */

import { MotionError } from "./errors.js";

/**
 * @typedef {object} Frame The readings of one moment.
 * @property {number} timeS
 * @property {Record<string, number[]>} readings x, y and z, by sensor.
 */

const RADIANS = Math.PI / 180;
/** In m/s². */
const CHROMIUM_STEP = 0.1;
const FIRST_EVENT_S = 4;

/** Every browser on iOS and iPadOS is WebKit, which reports accelerations with the opposite sign. */
function isApple() {
  const { userAgent, maxTouchPoints } = navigator;
  return /iPhone|iPad|iPod/.test(userAgent) || (/Macintosh/.test(userAgent) && maxTouchPoints > 1);
}

/**
 * @param {(number | null | undefined)[]} values Null where the device lacks the sensor.
 * @param {number} scale
 */
function vector(values, scale) {
  return values.every((value) => typeof value === "number")
    ? values.map((value) => value * scale)
    : undefined;
}

/**
 * Chromium rounds accelerations, so a still phone repeats one value. No real sensor does: a model has never
 * met that, and the fine-tuner takes it for a dead sensor. So a rounded value is spread over its step again.
 * @param {number[]} values
 */
function unrounded(values) {
  const isRounded = values.every(
    (value) => Math.abs(value - CHROMIUM_STEP * Math.round(value / CHROMIUM_STEP)) < 1e-6,
  );
  return isRounded ? values.map((value) => value + CHROMIUM_STEP * (Math.random() - 0.5)) : values;
}

/**
 * @param {Pick<DeviceMotionEvent, "timeStamp" | "acceleration" | "accelerationIncludingGravity" | "rotationRate">} event
 * @returns {Frame}
 */
export function frameOf({ timeStamp, acceleration, accelerationIncludingGravity: total, rotationRate }) {
  const sign = isApple() ? -1 : 1;
  const acc = vector([total?.x, total?.y, total?.z], sign);
  const linear = vector([acceleration?.x, acceleration?.y, acceleration?.z], sign);
  const gyro = vector([rotationRate?.alpha, rotationRate?.beta, rotationRate?.gamma], RADIANS);
  /** @type {Frame["readings"]} */
  const readings = {};
  if (acc) readings.acc = unrounded(acc);
  if (gyro) readings.gyro = gyro;
  if (linear) readings.linear_acc = unrounded(linear);
  if (acc && linear) readings.gravity = unrounded(acc.map((value, axis) => value - linear[axis]));
  return { timeS: timeStamp / 1000, readings };
}

const refused = () => new MotionError("denied", "This browser was told not to share motion with this page.");

/** Safari asks the wearer, and only during a tap. */
async function askPermission() {
  if (!globalThis.DeviceMotionEvent) throw await whyNoMotion();
  const asking = /** @type {{requestPermission?: () => Promise<string>}} */ (DeviceMotionEvent);
  const answer = await asking.requestPermission?.().catch(() => "prompt");
  if (answer === "denied") throw refused();
  if (answer === "prompt") throw new MotionError("needs-tap", "Motion can be asked for only during a tap.");
}

/** Chromium sends the same empty event for a blocked sensor as for a missing one. */
async function whyNoMotion() {
  const name = /** @type {PermissionName} */ ("accelerometer");
  const permission = await navigator.permissions?.query({ name }).catch(() => undefined);
  return permission?.state === "denied"
    ? refused()
    : new MotionError("absent", "This device has no motion sensor.");
}

/** @returns {Promise<boolean>} Whether the accelerometer gives a reading. */
function firstReading() {
  return new Promise((resolve) => {
    addEventListener("devicemotion", (event) => resolve("acc" in frameOf(event).readings), { once: true });
    setTimeout(resolve, 1000 * FIRST_EVENT_S, false); // Some browsers send no event at all.
  });
}

/**
 * Starts the sensors. Call it during a tap. Browsers send no readings while the page is hidden.
 * @param {(frame: Frame) => void} listener
 * @returns {Promise<() => void>} Stops them. It rejects with a `MotionError` if there is no motion to be had.
 */
export async function watchMotion(listener) {
  await askPermission();
  const onEvent = (/** @type {DeviceMotionEvent} */ event) => listener(frameOf(event));
  const stop = () => removeEventListener("devicemotion", onEvent);
  addEventListener("devicemotion", onEvent);
  if (await firstReading()) return stop;
  stop();
  throw await whyNoMotion();
}
