/** For a device with no motion sensor: the code that moves the page to a phone, and replay. */

import { encode } from "uqr";
import { Recording } from "../src/index.js";
import { byId, showIf } from "./dom.js";
import { pairingLink } from "./pairing.js";

/** @import { Hub } from "./hub.js" */

/** About an hour of two sensors at 100 Hz. */
const MAX_REPLAY_MB = 64;

/** @param {string} text */
function drawCode(text) {
  const { size, data } = encode(text, { border: 4 });
  const canvas = byId("code", HTMLCanvasElement);
  canvas.width = canvas.height = size;
  const pen = canvas.getContext("2d");
  for (const [y, row] of data.entries())
    for (const [x, dark] of row.entries()) if (dark) pen?.fillRect(x, y, 1, 1);
}

/**
 * @param {Hub} hub
 * @param {File} file
 */
async function replay({ sensing, tuner }, file) {
  if (file.size > MAX_REPLAY_MB * 1e6)
    throw new RangeError(`A replay takes a file of up to ${MAX_REPLAY_MB} MB.`);
  const recording = Recording.fromCsv(await file.text(), sensing.view);
  const sensors = tuner.recognizer?.manifest.streams
    .filter((s) => s.view === sensing.view)
    .map((s) => s.sensor);
  if (!recording.frames.some(({ readings }) => sensors?.some((sensor) => readings[sensor]))) {
    throw new RangeError(`The file has no timed reading of the model's sensors: ${sensors?.join(", ")}.`);
  }
  sensing.replay(recording, Number(byId("speed", HTMLSelectElement).value));
  scrollTo(0, 0);
}

/** @param {Hub} hub */
export function offerPhoneAndReplay(hub) {
  const picker = byId("replay", HTMLInputElement);
  picker.onchange = () => {
    const file = picker.files?.[0];
    picker.value = "";
    if (file) hub.attempt(() => replay(hub, file));
  };
  drawCode(pairingLink(hub.token));
  showIf("only-here", ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname));
  hub.addEventListener("change", () => {
    showIf("to-phone", hub.sensing.state === "absent");
    picker.disabled = !hub.tuner.recognizer;
  });
}
