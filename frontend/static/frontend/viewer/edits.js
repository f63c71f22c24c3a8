// A grader's edits to the lines and the fovea. They show at once; the server works out the figures.

import { change, forgetHistory } from "./history.js";
import { explain, post } from "./requests.js";
import { canEdit, part, say, state, update, whenChanged } from "./state.js";
import { showSlice } from "./view.js";

let [saving, unsaved, failures] = [Promise.resolve(), 0, 0];

export const canAdjust = () => canEdit() && Boolean(state.stack.measurements);

/** Waits for the edits on their way, and resolves to whether all were saved. */
export async function editsSaved() {
  const before = failures;
  await saving;
  return failures === before;
}

/** Never rejects. After a refusal, what the server has replaces what was drawn. */
async function save(stack, edit) {
  const { examination, edit: follows } = stack.measurements;
  try {
    const saved = await (await post(stack.scan.urls.edits, { examination, follows, ...edit })).json();
    stack.measurements.edit = saved.edit;
  } catch (error) {
    failures++;
    say(`Your edit is not saved. ${explain(error)}`, "error");
    forgetHistory(apply);
    stack.measurements = null;
    await stack.measure();
  }
}

/** `edit` has `lines` by slice, a `fovea`, or both. */
function apply(edit) {
  const { stack } = state;
  if (!stack.measurements) return;
  const { layers, fovea: former } = stack.measurements;
  const { lines = {}, fovea = former } = edit;
  stack.measurements = { ...stack.measurements, fovea, layers: layers.map((old, index) => lines[index] ?? old) };
  unsaved++;
  update();
  const failuresBefore = failures;
  saving = saving.then(async () => {
    // An edit that was drawn over a refused one goes with it.
    if (failures === failuresBefore) await save(stack, edit);
    if (unsaved === 1 && failures === failuresBefore) await stack.measure(() => unsaved === 1);
    unsaved--;
    update();
  });
  const slices = Object.keys(lines);
  if (slices.length === 1) showSlice(Number(slices[0]));
  else if (!slices.length && fovea) showSlice(fovea[0]);
}

export function adjust(edit) {
  if (!canAdjust()) return;
  const { layers, fovea } = state.stack.measurements;
  const before = { lines: Object.fromEntries(Object.keys(edit.lines ?? {}).map((index) => [index, layers[index]])) };
  change(apply, "fovea" in edit ? { ...before, fovea } : before, edit);
}

/** Null stands for the model's own. */
function restore() {
  if (!canAdjust()) return;
  adjust({ lines: Object.fromEntries(state.stack.measurements.edited.map((index) => [index, null])), fovea: null });
}

whenChanged(
  () => [state.stack, state.stack.measurements?.html, state.stack.measuringFailed],
  () => {
    const { measurements, measuringFailed } = state.stack;
    if (measurements) part("measurements").innerHTML = measurements.html;
    part("unmeasured").hidden = !measuringFailed;
  },
);
whenChanged(() => [unsaved > 0], () => (part("measurements").ariaBusy = unsaved > 0));
part("measurements").addEventListener("click", ({ target }) => target.id === "restore" && restore());
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
