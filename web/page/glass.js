/** The screen for glasses: a row of cards at 640×360, worked by keys and swipes. */

import { UNKNOWN } from "../src/index.js";
import { byId, setText, showIf } from "./dom.js";
import * as words from "./words.js";

/** @import { Hub } from "./hub.js" */
/** @typedef {{title: string, detail: string, choose?: () => unknown, opens?: "teach"}} Card */

const RECORDING_S = 30;
const SWIPE_PX = 40;
const TOTALS_SHOWN = 4;

/**
 * @param {Hub} hub
 * @returns {Card[]}
 */
function mainCards(hub) {
  const { sensing, recorder, tuner } = hub;
  const live =
    sensing.state === "paused" ? { title: "Ready", detail: "Tap to start." } : words.liveWords(hub);
  const learning = words.learningWords(hub);
  const totals = [...sensing.timeline.totals()].sort((a, b) => b[1] - a[1]).slice(0, TOTALS_SHOWN);
  const today = totals.map(([label, seconds]) => `${words.nameOf(label)} ${words.duration(seconds)}`);
  const events = words.eventCounts(hub).join(" · ");
  /** @type {(Card | "" | false | undefined)[]} */
  const cards = [
    { ...live, choose: () => sensing.running || hub.toggle() },
    recorder.recording &&
      !recorder.uploaded && {
        title: "Upload",
        detail: `${words.nameOf(recorder.recording.label)}, ${words.duration(recorder.recording.seconds)}`,
        choose: () => hub.upload(),
      },
    learning,
    tuner.outcome?.state === "refused" && {
      title: "Learn it anyway",
      detail: "",
      choose: () => tuner.force(),
    },
    tuner.canUndo && { title: "Undo", detail: "Take back the last change.", choose: () => tuner.undo() },
    tuner.canLearn && { title: "Teach", detail: `Record an activity for ${RECORDING_S} s.`, opens: "teach" },
    events && { title: "Events", detail: events },
    { title: "Today", detail: today.join(" · ") || "Nothing yet." },
    sensing.running && { title: "Pause", detail: "Stop the sensors.", choose: () => hub.toggle() },
    { title: "Phone view", detail: "Leave this view.", choose: () => location.assign(location.pathname) },
  ];
  return cards.filter((card) => typeof card === "object");
}

/**
 * There is no keyboard, so a new activity gets a numbered name.
 * @param {Hub} hub
 * @returns {Card[]}
 */
function teachCards(hub) {
  const labels = hub.tuner.recognizer?.labels ?? [];
  let number = 1;
  while (labels.includes(`activity ${number}`)) number++;
  return [`activity ${number}`, ...labels, UNKNOWN].map((label, at) => ({
    title: words.nameOf(label),
    detail: at ? "Tap to record." : "Tap to record a new one.",
    choose: () => hub.record(label, RECORDING_S),
  }));
}

/** @param {Hub} hub */
export function showGlass(hub) {
  let teaching = false;
  let place = 0;

  /** @returns {Card[]} */
  const cards = () => {
    const recording = words.recordingWords(hub);
    if (recording) return [{ ...recording, choose: () => hub.recorder.interrupt() }];
    return teaching ? teachCards(hub) : mainCards(hub);
  };
  const show = () => {
    const row = cards();
    place = Math.max(Math.min(place, row.length - 1), 0);
    setText("card-title", row[place].title);
    setText("card-detail", words.problem(hub) || row[place].detail);
    setText("card-place", `${place + 1} of ${row.length}`);
    setText("card-server", words.serverStatus(hub));
  };
  const moves = {
    next: () => place++,
    previous: () => place--,
    back: () => {
      hub.recorder.interrupt();
      teaching = false;
      place = 0;
    },
    choose: () => {
      const card = cards()[place];
      const { opens, choose } = card;
      teaching = opens === "teach";
      // What became of an upload takes the place of its card.
      if (card.title !== "Upload") place = 0;
      return choose?.();
    },
  };
  const move = (/** @type {keyof typeof moves} */ name) => hub.attempt(moves[name]);

  /** @type {Record<string, keyof typeof moves>} */
  const keys = {
    ArrowRight: "next",
    ArrowLeft: "previous",
    Enter: "choose",
    " ": "choose",
    Escape: "back",
    ArrowDown: "back",
  };
  addEventListener("keydown", (event) => {
    if (!keys[event.key]) return;
    event.preventDefault();
    move(keys[event.key]);
  });
  const glass = byId("glass");
  let from = { x: 0, y: 0 };
  glass.onpointerdown = ({ clientX, clientY }) => {
    from = { x: clientX, y: clientY };
  };
  glass.onpointerup = ({ clientX, clientY }) => {
    const [right, down] = [clientX - from.x, clientY - from.y];
    if (Math.hypot(right, down) < SWIPE_PX) move("choose");
    else if (Math.abs(right) > Math.abs(down)) move(right < 0 ? "next" : "previous");
    else if (down > 0) move("back");
  };
  hub.addEventListener("change", show);
  showIf("glass", true);
  show();
}
