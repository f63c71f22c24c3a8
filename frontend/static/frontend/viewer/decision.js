// The decision form and its keys.

import * as guard from "./guard.js";
import { part, say, state } from "./state.js";

function stepReason(by) {
  const { reason } = part("decision").elements;
  reason.selectedIndex = (reason.selectedIndex + by + reason.length) % reason.length;
  reason.dispatchEvent(new Event("input", { bubbles: true }));
}

const FIELD_KEYS = {
  r: () => stepReason(1),
  "shift+r": () => stepReason(-1),
  t: () => part("decision").elements.note.focus(),
};

/** What a key does to the decision, if anything. */
export function actionFor(key, isRepeat) {
  if (!part("decision")) return null;
  const control = [...part("decision").elements].find(({ dataset }) => dataset.key === key);
  if (!control) return FIELD_KEYS[key];
  return () => {
    if (control.matches("button:disabled")) guard.prolong();
    else if (!isRepeat) control.click();
  };
}

export function whenDecided(record) {
  part("deciding").addEventListener("submit", (event) => event.preventDefault());
  part("deciding").addEventListener("click", ({ target }) => {
    const button = target.closest("#verdicts button:enabled");
    if (!button) return;
    const [reason] = part("decision").elements.reason.selectedOptions;
    if (!reason.value || state.stack.scan.reasons[button.value].includes(reason.value)) record(button.value);
    else say(`Not recorded: “${reason.text}” is no reason for ${button.value}. Change the reason or the decision.`, "error");
  });
}
