import { messageOf } from "../src/errors.js";
import { loadEngine } from "../src/index.js";
import { setText, showIf } from "./dom.js";
import { showGlass } from "./glass.js";
import { Hub } from "./hub.js";
import { takeToken } from "./pairing.js";
import { showPhone } from "./phone.js";

/**
 * Shows these words in place of everything else.
 * @param {string} title
 * @param {string} detail
 */
function showOnly(title, detail) {
  showIf("phone", false);
  showIf("glass", false);
  showIf("notice", true);
  setText("notice-title", title);
  setText("notice-detail", detail);
}

/** @param {string} token */
async function open(token) {
  // The largest download starts first. If it fails, loading the model tries again and says why.
  loadEngine()?.catch(() => {});
  const hub = new Hub(token);
  const show = new URLSearchParams(location.search).has("glass") ? showGlass : showPhone;
  show(hub);
  showIf("notice", false);
  hub.addEventListener("change", () => hub.farewell && showOnly("Deleted", hub.farewell));
  addEventListener("unhandledrejection", ({ reason }) => hub.attempt(() => Promise.reject(reason)));
  addEventListener("error", ({ error }) => error && hub.attempt(() => Promise.reject(error)));
  await hub.attempt(() => hub.open());
}

// Scanning a code while the page is open changes only the fragment.
addEventListener("hashchange", () => location.reload());
try {
  const token = takeToken();
  if (!isSecureContext) showOnly("This needs HTTPS", "Browsers give motion only to a secure page.");
  else if (token) await open(token);
  else showOnly("Not paired", "Scan the code that “edge-mtmvis live” or “edge-mtmvis devices add” prints.");
} catch (error) {
  showOnly("The page cannot start", messageOf(error));
}
