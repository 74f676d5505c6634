/** The timeline, as a bar and as lists. */

import { UNKNOWN } from "../src/index.js";
import { make, setChildren, setText, showIf } from "./dom.js";
import { duration, nameOf } from "./words.js";

/** @import { Sensing } from "./sensing.js" */

const BAR_MS = 5 * 60_000;
const SHORTEST_BAR_MS = 30_000;
const LATEST = 4;
/** As many as style.css has. */
const COLOURS = 8;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

/** @param {Sensing} sensing */
export function showHistory({ timeline, replayed }) {
  const { stretches } = timeline;
  const totals = timeline.totals();
  const labels = [...totals.keys()];
  const colour = (/** @type {string} */ label) =>
    label === UNKNOWN ? "" : `colour-${labels.indexOf(label) % COLOURS}`;
  const row = (/** @type {string} */ label, /** @type {string} */ figure) =>
    make(
      "li",
      {},
      make("i", { className: colour(label) }),
      make("span", {}, nameOf(label)),
      make("small", {}, figure),
    );

  showIf("history", stretches.length);
  setText("history-title", replayed ? "The recording" : "Today");
  setChildren(
    "totals",
    [...totals].map(([label, seconds]) => row(label, duration(seconds))),
  );
  const latest = stretches.slice(-LATEST).reverse();
  setChildren(
    "latest",
    latest.map(({ label, startMs }) => row(label, clock.format(startMs))),
  );

  const lastMs = latest[0]?.endMs ?? 0;
  const recent = stretches.filter(({ endMs }) => endMs > lastMs - BAR_MS);
  const spanMs = Math.min(Math.max(lastMs - (recent[0]?.startMs ?? 0), SHORTEST_BAR_MS), BAR_MS);
  const pieces = recent.map(({ label, startMs, endMs }) => {
    const piece = make("i", { className: colour(label) });
    piece.style.right = `${(100 * (lastMs - endMs)) / spanMs}%`;
    piece.style.width = `${(100 * (endMs - startMs)) / spanMs}%`;
    return piece;
  });
  setChildren("bar", pieces);
  setText("bar-start", `${duration(spanMs / 1000)} earlier`);
}
