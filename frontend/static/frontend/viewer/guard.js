// Decisions unlock only when the image has been on the screen for longer than a double press.

import { part } from "./state.js";

const SETTLE_MS = 600;
let [timer, isShown] = [null, false];

function setLocked(isLocked) {
  if (part("verdicts")) part("verdicts").disabled = isLocked;
}

export function lock() {
  clearTimeout(timer);
  isShown = false;
  setLocked(true);
}

export function unlockSoon() {
  lock();
  isShown = true;
  timer = setTimeout(() => setLocked(false), SETTLE_MS);
}

/** Holding or repeating a key restarts the wait. */
export function prolong() {
  if (isShown && part("verdicts")?.disabled) unlockSoon();
}
