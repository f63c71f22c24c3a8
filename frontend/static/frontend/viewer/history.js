// Undo and redo, for marks and for edits to lines and the fovea alike.

import { canEdit, part } from "./state.js";

let [past, undone] = [[], []];

function keep(done, taken) {
  [past, undone] = [done, taken];
  part("undo").disabled = !past.length;
}

/** `apply(value)` changes the state; it is called now with `after`, and by undo with `before`. */
export function change(apply, before, after) {
  if (!canEdit()) return;
  keep([...past, { apply, before, after }], []);
  apply(after);
}

export function undo() {
  const step = past.at(-1);
  if (!step || !canEdit()) return;
  keep(past.slice(0, -1), [...undone, step]);
  step.apply(step.before);
}

export function redo() {
  const step = undone.at(-1);
  if (!step || !canEdit()) return;
  keep([...past, step], undone.slice(0, -1));
  step.apply(step.after);
}

/** Forgets the steps that `apply` made, or else all. */
export function forgetHistory(apply) {
  const others = (steps) => steps.filter((step) => apply && step.apply !== apply);
  keep(others(past), others(undone));
}
