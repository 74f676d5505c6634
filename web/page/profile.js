/** Takes jobs from `edge-mtmvis profile --target browser`, one for each load of the page. */

import { messageOf } from "../src/errors.js";
import { Bundle, benchmark, loadEngine, Recognizer } from "../src/index.js";
import { setText } from "./dom.js";

const KEY = "edge-mtmvis profile";

/**
 * @param {string} path
 * @param {object} [json]
 */
async function call(path, json) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` };
  const response = await fetch(
    path,
    json ? { method: "POST", headers, body: JSON.stringify(json) } : { headers },
  );
  if (!response.ok) throw new Error("This code belongs to another run, or another device has taken it.");
  return response;
}

/** Chromium hides the phone's model from the user agent, and tells it when asked. */
async function hardware() {
  const { userAgent, hardwareConcurrency, userAgentData } = /** @type {Navigator & {userAgentData?: any}} */ (
    navigator
  );
  const { model } = (await userAgentData?.getHighEntropyValues(["model"])) ?? {};
  return [model, `${hardwareConcurrency} cores`, userAgent].filter(Boolean).join(", ");
}

/** @param {{runs: number, paced_windows: number}} job */
async function measure({ runs, paced_windows }) {
  const zip = new Uint8Array(await (await call("bundle")).arrayBuffer());
  const start = performance.now();
  const recognizer = await Recognizer.load(await Bundle.fromZip(zip));
  const load_ms = Math.round(performance.now() - start);
  let wasHidden = document.hidden;
  document.addEventListener("visibilitychange", () => {
    wasHidden = true;
  });
  const times = await benchmark(recognizer, { runs, pacedWindows: paced_windows });
  if (wasHidden) throw new Error("The page was hidden, which slows it down. Keep it in front.");
  const memoryBytes = (await loadEngine()).liteRtWasm.HEAPU8.length;
  return { ...times, load_ms, memory_mb: Math.round(memoryBytes / 1e5) / 10 };
}

/**
 * @param {string} title
 * @param {string} detail
 */
function show(title, detail) {
  setText("notice-title", title);
  setText("notice-detail", detail);
}

addEventListener("hashchange", () => location.reload());
const offered = new URLSearchParams(location.hash.slice(1)).get("token");
if (offered) sessionStorage.setItem(KEY, offered);
history.replaceState(null, "", location.pathname);
navigator.wakeLock?.request("screen").catch(() => {});
try {
  const device = { hardware: await hardware() };
  const job = await (await call("job", device)).json();
  if (job) {
    show("Measuring…", "Keep this page in front.");
    const result = await measure(job).catch((error) => ({ error: messageOf(error) }));
    const another = await (await call("result", { ...device, ...result })).json();
    // A new page has a new engine, so each bundle's load time and memory are its own.
    if (another) location.reload();
    else
      show(
        "error" in result ? "That failed" : "Done",
        "error" in result ? result.error : "The figures are on the computer.",
      );
  }
} catch (error) {
  show("That failed", messageOf(error));
}
