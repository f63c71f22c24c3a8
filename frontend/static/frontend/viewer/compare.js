// What the two panes hold: the eye, and beside it the fellow eye, another visit or a second reader.

import { listenTo } from "./gestures.js";
import { Pane } from "./pane.js";
import { explain, request } from "./requests.js";
import { Stack } from "./stack.js";
import { clamp, part, say, state, update, whenChanged } from "./state.js";

const READERS = "readers";
const choice = part("compare");

/** 1 or -1 by the way that slices run on the localizer, or 0 if the file does not say. */
const direction = ({ lines }) => (lines.length ? Math.sign(lines.at(-1)[1] - lines[0][1]) : 0);

/** The slice as far from the middle, in millimetres where both scans give them. */
function linkedSlice(from, to) {
  const offset = (state.index - (from.slices - 1) / 2) * (direction(from) * direction(to) || 1);
  const scale = from.slice_mm && to.slice_mm ? from.slice_mm / to.slice_mm : (to.slices - 1) / (from.slices - 1 || 1);
  return clamp(Math.round((to.slices - 1) / 2 + offset * scale), 0, to.slices - 1);
}

function thisEye(place) {
  const { stack, index, marks, beside } = state;
  const reading = beside === stack ? stack.scan.readings[place] : stack.scan.readings.at(-1);
  const caption = beside === stack ? reading.caption : stack.scan.caption;
  return { stack, index, caption, own: marks, theirs: reading?.marks };
}

function secondPane() {
  const { stack, beside } = state;
  if (!beside) return null;
  if (beside === stack) return thisEye(1);
  const { scan } = beside;
  const theirs = scan.readings.at(-1)?.marks ?? scan.draft.marks;
  return { stack: beside, index: linkedSlice(stack.scan, scan), caption: `For comparison: ${scan.caption}`, theirs };
}

function closeBeside() {
  if (state.beside !== state.stack) state.beside?.close();
}

/** The state that a newly opened eye starts with: two readers' decisions are shown side by side. */
export function besideFor(stack) {
  closeBeside();
  return stack.scan.readings.length > 1 ? stack : null;
}

async function compare() {
  const [{ stack }, { value }] = [state, choice];
  const isStillWanted = () => stack === state.stack && value === choice.value;
  closeBeside();
  update({ beside: value === READERS ? stack : null });
  if (!value || value === READERS) return;
  try {
    const beside = new Stack(await (await request(value)).json());
    await beside.load(linkedSlice(stack.scan, beside.scan));
    if (!isStillWanted()) return;
    update({ beside });
    await beside.fill();
    if (beside === state.beside && beside.count < beside.scan.slices) say("Part of that scan could not be loaded. Choose it again.", "error");
  } catch (error) {
    if (!isStillWanted()) return;
    choice.value = "";
    say(`That scan could not be loaded. ${explain(error)} Choose it again.`, "error");
  }
}

export function stepComparison(by) {
  if (choice.disabled) return say("This patient has no other scan.");
  choice.selectedIndex = (choice.selectedIndex + by + choice.length) % choice.length;
  compare();
}

whenChanged(
  () => [state.stack],
  () => {
    const { related, readings } = state.stack.scan;
    const options = related.map(({ label, url }) => new Option(label, url));
    if (readings.length > 1) options.unshift(new Option("Both readers", READERS, true, true));
    choice.replaceChildren(new Option(options.length ? `Off · ${options.length} available` : "No other scan", ""), ...options);
    choice.value = state.beside ? READERS : "";
    choice.disabled = !options.length;
  },
);
choice.addEventListener("change", compare);
listenTo(new Pane(part("main-pane"), () => thisEye(0)));
listenTo(new Pane(part("side-pane"), secondPane));
