/** A dark screen that a pocket cannot press. The page must stay in front to get any motion. */

import { byId, setText } from "./dom.js";
import { liveWords, recordingWords } from "./words.js";

/** @import { Hub } from "./hub.js" */

/** A tap on the slider's far end would jump further than this. */
const LONGEST_STEP = 50;

/**
 * @param {Hub} hub
 * @returns {() => void} Locks the screen. Unlocking it ends a recording.
 */
export function pocketLock(hub) {
  const screen = byId("pocket", HTMLDialogElement);
  const slider = byId("unlock", HTMLInputElement);
  let slid = 0;
  let recorded = false;

  const slideTo = (/** @type {number} */ value) => {
    slid = value;
    slider.valueAsNumber = value;
    if (value === Number(slider.max)) screen.close();
  };
  slider.oninput = () => slideTo(slider.valueAsNumber - slid <= LONGEST_STEP ? slider.valueAsNumber : slid);
  slider.onpointerup = () => setTimeout(slideTo, 0, 0);
  screen.onclose = () => hub.recorder.interrupt();

  const show = () => {
    const finished = recorded && { title: "Done", detail: "Slide to go on." };
    const { title, detail } = recordingWords(hub) || finished || liveWords(hub);
    setText("pocket-title", title);
    setText("pocket-detail", detail);
  };
  hub.addEventListener("change", () => screen.open && show());
  return () => {
    recorded = Boolean(hub.recorder.taking);
    slideTo(0);
    show();
    screen.showModal();
  };
}
