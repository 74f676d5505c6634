/** The page's state in words, for both of its screens. */

import { UNKNOWN } from "../src/index.js";

/** @import { Change } from "../src/index.js" */
/** @import { Hub } from "./hub.js" */
/** @typedef {{title: string, detail: string}} Words */

/** @type {Record<string, string>} */
const SENSORS = { acc: "accelerometer", gyro: "gyroscope", mag: "magnetometer" };
const NOT_SENSING = {
  paused: { title: "Ready", detail: "Tap Start, put the phone in your pocket, and move." },
  starting: { title: "Starting…", detail: "If the browser asks for motion, allow it." },
  absent: { title: "No motion sensor", detail: "Open this page on a phone, or replay a recording." },
  denied: {
    title: "Motion is blocked",
    detail:
      "In Chrome, allow Motion sensors in the site's settings. On an iPhone, close the browser fully and " +
      "open the page again. Then tap Start.",
  },
};

/** @param {string} label */
export function nameOf(label) {
  return label === UNKNOWN ? "None of these" : label;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/**
 * @param {Hub} hub
 * @returns {Words}
 */
export function liveWords({ sensing, tuner }) {
  const { state, prediction } = sensing;
  if (state !== "live" && state !== "replaying") return NOT_SENSING[state];
  if (!tuner.recognizer) return { title: "Loading…", detail: "Fetching your model." };
  if (!prediction) return { title: "Listening…", detail: "The first answer takes a few seconds." };
  const sure = `${Math.min(Math.round(100 * prediction.confidence), 99)}% sure`;
  const parts = [sure, prediction.routine, state === "replaying" && "replay"];
  return { title: nameOf(prediction.label), detail: parts.filter(Boolean).join(" · ") };
}

/**
 * The countdown, or the recording under way.
 * @param {Hub} hub
 * @returns {Words | undefined}
 */
export function recordingWords({ recorder: { state, taking, secondsLeft } }) {
  if (!taking) return undefined;
  return state === "countdown"
    ? { title: "Get ready", detail: `${nameOf(taking.label)} in ${secondsLeft}` }
    : { title: "Recording", detail: `${nameOf(taking.label)}, ${secondsLeft} s left` };
}

/**
 * Each of the model's events, and how often it has happened.
 * @param {Hub} hub
 */
export function eventCounts({ sensing, tuner }) {
  const counts = sensing.timeline.counts();
  const events = tuner.recognizer?.manifest.events?.activities ?? [];
  return events.map(({ label }) => `${label} × ${counts.get(label) ?? 0}`);
}

/** @param {Hub} hub */
export function missingSensors({ sensing: { device } }) {
  if (!device?.sensors.length || !device.missing.length) return "";
  return `No ${device.missing.map((sensor) => SENSORS[sensor] ?? sensor).join(" or ")} here. Going on without.`;
}

/** @param {Hub} hub */
export function serverStatus({ tuner }) {
  const words = {
    connecting: "Connecting…",
    connected: "Connected",
    away: "Server away",
    unpaired: "Not paired",
  };
  return words[tuner.status];
}

/** @param {Hub} hub */
export function problem(hub) {
  const unpaired = "The server no longer knows this device. Scan a new code; waiting uploads are kept.";
  return (
    hub.problem ||
    hub.recorder.problem ||
    hub.tuner.problem ||
    (hub.tuner.status === "unpaired" ? unpaired : "")
  );
}

/** @param {Change} stage */
function gains({ accuracy_before, accuracy_after, others_before, others_after, gained = {}, lost = {} }) {
  /** @type {(what: string, before?: number | null, after?: number | null) => string} */
  const change = (what, before, after) =>
    typeof before === "number" && typeof after === "number"
      ? `${what}: ${Math.round(after)}% right, from ${Math.round(before)}%.`
      : "";
  /** @type {(what: string, moved: Record<string, number>) => string} */
  const list = (what, moved) => {
    const each = Object.entries(moved).map(([label, points]) => `${label} by ${Math.round(points)} points`);
    return each.length ? `${what}: ${each.join(", ")}.` : "";
  };
  const sentences = [
    change("The recording's end", accuracy_before, accuracy_after),
    change("Other activities", others_before, others_after),
    list("Better", gained),
    list("Worse", lost),
  ];
  return sentences.filter(Boolean).join(" ") || "Your model has learned the recording.";
}

/**
 * What is happening to the wearer's model, or what last did.
 * @param {Hub} hub
 * @returns {Words | undefined}
 */
export function learningWords({ tuner: { outcome, waiting, pending, status } }) {
  if (waiting && status !== "connected") {
    const title = waiting === 1 ? "1 upload is waiting" : `${waiting} uploads are waiting`;
    return { title, detail: "Sending goes on by itself once the server is back." };
  }
  if (pending) return { title: "Updating your model…", detail: "" };
  if (!outcome) return undefined;
  const detail = outcome.reason ?? "";
  if (outcome.state === "refused") return { title: "Not learned", detail };
  if (outcome.state === "failed") return { title: "That failed", detail };
  if (outcome.state === "repeated") return { title: "Already learned", detail };
  if (outcome.kind === "rollback") return { title: "Undone", detail: "Your model is as it was before." };
  if (outcome.kind === "forget")
    return { title: "Forgotten", detail: "Your model no longer has that activity." };
  return { title: `Learned ${outcome.new_activities?.join(", ") ?? ""}`.trim(), detail: gains(outcome) };
}
