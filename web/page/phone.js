/** The screen for a phone in one hand. */

import { UNKNOWN } from "../src/index.js";
import { checkedName } from "../src/names.js";
import { offerPhoneAndReplay } from "./computer.js";
import { byId, make, setChildren, setText, showIf } from "./dom.js";
import { showHistory } from "./history-view.js";
import { pocketLock } from "./pocket.js";
import * as words from "./words.js";

/** @import { Hub } from "./hub.js" */

/** @param {Hub} hub */
function showLive(hub) {
  const { sensing, tuner } = hub;
  const { title, detail } = words.liveWords(hub);
  setText("server", words.serverStatus(hub));
  byId("server").className = tuner.status;
  setText("problem", words.problem(hub));
  setText("activity", title);
  setText("detail", detail);
  setText("missing", words.missingSensors(hub));
  byId("confidence", HTMLProgressElement).value = sensing.prediction?.confidence ?? 0;
  setChildren(
    "events",
    words.eventCounts(hub).map((count) => make("li", {}, count)),
  );
  showIf("moving", sensing.running);
  setText("toggle", sensing.running ? "Pause" : "Start");
  byId("toggle").classList.toggle("primary", !sensing.running);
  byId("toggle", HTMLButtonElement).disabled = sensing.state === "starting";
  byId("lock", HTMLButtonElement).disabled = !sensing.running;
  byId("teach", HTMLButtonElement).disabled = !tuner.canLearn || sensing.state === "absent";
}

/** @param {Hub} hub */
function showLearning(hub) {
  const { recording, uploaded } = hub.recorder;
  const { tuner } = hub;
  const learning = words.learningWords(hub);
  const settled = !tuner.pending && !tuner.waiting;
  showIf("recorded", recording);
  setText(
    "recording",
    recording ? `${words.nameOf(recording.label)}, ${words.duration(recording.seconds)}` : "",
  );
  showIf("upload", !uploaded && tuner.canLearn);
  byId("learning").classList.toggle("card", Boolean(learning));
  setText("outcome", learning?.title ?? "");
  setText("outcome-detail", learning?.detail ?? "");
  showIf("undo", settled && tuner.canUndo);
  showIf("force", settled && tuner.outcome?.state === "refused");
}

/** @param {Hub} hub */
function showModel(hub) {
  const { labels = [], views = [] } = hub.tuner.recognizer?.manifest ?? {};
  const forget = (/** @type {string} */ label) => {
    if (confirm(`Forget ${label}?`)) hub.attempt(() => hub.tuner.forget(label));
  };
  const rows = labels.map((label) => {
    const button = make("button", { onclick: () => forget(label) }, "Forget");
    button.setAttribute("aria-label", `Forget ${label}`);
    return make("li", {}, make("span", {}, label), button);
  });
  setChildren("activities", rows);
  const choose = (/** @type {string} */ label) => {
    byId("name", HTMLInputElement).value = label;
  };
  const choices = [...labels, UNKNOWN].map((label) =>
    make("button", { type: "button", onclick: () => choose(label) }, words.nameOf(label)),
  );
  setChildren("choices", choices);
  showIf("worn", views.length > 1);
  setChildren(
    "view",
    views.map((view) => make("option", { value: view }, view)),
  );
  if (byId("view", HTMLSelectElement).value !== hub.sensing.view)
    byId("view", HTMLSelectElement).value = hub.sensing.view;
}

/** @param {Hub} hub */
export function showPhone(hub) {
  const sheet = byId("sheet", HTMLDialogElement);
  const lock = pocketLock(hub);
  /** @type {Record<string, () => unknown>} */
  const actions = {
    toggle: () => {
      scrollTo(0, 0);
      return hub.toggle();
    },
    lock,
    teach: () => sheet.showModal(),
    cancel: () => sheet.close(),
    upload: () => hub.upload(),
    save: () => hub.saveCsv(),
    discard: () => hub.recorder.discard(),
    undo: () => hub.tuner.undo(),
    force: () => hub.tuner.force(),
    delete: () =>
      confirm("Delete your model, uploads, recording and timeline, for good?") && hub.deleteMyData(),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = () => hub.attempt(action);

  byId("lesson").onsubmit = (event) => {
    event.preventDefault();
    sheet.close();
    scrollTo(0, 0);
    hub.attempt(async () => {
      const label = checkedName(byId("name", HTMLInputElement).value);
      await hub.record(label, Number(byId("length", HTMLSelectElement).value));
      if (hub.recorder.taking) lock();
    });
  };
  byId("view").onchange = () => {
    if (hub.tuner.recognizer) hub.sensing.use(hub.tuner.recognizer, byId("view", HTMLSelectElement).value);
  };
  hub.signal.canvas = byId("signal", HTMLCanvasElement);
  offerPhoneAndReplay(hub);
  hub.addEventListener("change", () => {
    showLive(hub);
    showLearning(hub);
    showHistory(hub.sensing);
    showModel(hub);
  });
  showIf("phone", true);
}
