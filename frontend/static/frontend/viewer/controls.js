// The toolbars and keys. A control's `data-state` names the part of the state that it sets.

import { stepComparison } from "./compare.js";
import { redo, undo } from "./history.js";
import { markRegion, removeLast, stepFinding } from "./marks.js";
import { clamp, hasSpacing, NEUTRAL, part, state, update, whenChanged, WHOLE_IMAGE } from "./state.js";
import { adjust, panBy, showFovea, showSlice, stepSlice, stepSuspicious, zoomBy } from "./view.js";

const ZOOM_STEP = Math.SQRT2;
const toggle = (name) => () => update({ [name]: !state[name] });
/** A second press goes back to panning. */
const switchTo = (tool) => update({ tool: state.tool === tool ? "pan" : tool });
const fade = (by) => () => update({ opacity: clamp(state.opacity + by, 10, 100), showHeat: true });
const pan = (across, down) => () => panBy((across * 0.1) / state.zoom, (down * 0.1) / state.zoom);

/** By key. A button with `data-action` does what that key does. */
export const ACTIONS = {
  arrowleft: () => stepSlice(-1),
  arrowup: () => stepSlice(-1),
  arrowright: () => stepSlice(1),
  arrowdown: () => stepSlice(1),
  home: () => showSlice(0),
  end: () => showSlice(Infinity),
  w: () => showSlice(state.stack.scan.worst ?? state.stack.scan.start),
  j: showFovea,
  s: () => stepSuspicious(1),
  "shift+s": () => stepSuspicious(-1),
  z: () => zoomBy(ZOOM_STEP),
  x: () => zoomBy(1 / ZOOM_STEP),
  "shift+arrowleft": pan(-1, 0),
  "shift+arrowright": pan(1, 0),
  "shift+arrowup": pan(0, -1),
  "shift+arrowdown": pan(0, 1),
  "[": () => adjust("brightness", -5),
  "]": () => adjust("brightness", 5),
  ",": () => adjust("contrast", -5),
  ".": () => adjust("contrast", 5),
  0: () => update({ ...WHOLE_IMAGE, ...NEUTRAL }),
  p: toggle("isStretched"),
  h: toggle("showHeat"),
  l: toggle("showLines"),
  o: toggle("showOutlines"),
  i: toggle("showThickness"),
  g: toggle("showGrid"),
  k: () => switchTo("calliper"),
  y: () => part("adjust").disabled || switchTo("adjust"),
  "-": fade(-10),
  "+": fade(10),
  "=": fade(10),
  c: () => stepComparison(1),
  "shift+c": () => stepComparison(-1),
  v: () => update({ tool: "pan" }),
  b: () => update({ tool: "box" }),
  d: () => update({ tool: "brush" }),
  e: () => markRegion(),
  f: () => stepFinding(1),
  "shift+f": () => stepFinding(-1),
  m: toggle("showMarks"),
  delete: removeLast,
  "control+z": undo,
  "control+shift+z": redo,
  "control+y": redo,
  "?": () => part("help").showModal(),
};

function bind(control) {
  const [name, { type }] = [control.dataset.state, control];
  const read = () => (type === "checkbox" ? control.checked : type === "range" ? control.valueAsNumber : control.value);
  control.addEventListener("input", () => update({ [name]: read() }));
  whenChanged(
    () => [state[name]],
    () => {
      if (type === "radio") control.checked = control.value === state[name];
      else control[type === "checkbox" ? "checked" : "value"] = state[name];
    },
  );
}

document.querySelectorAll("[data-state]").forEach(bind);
part("slice").addEventListener("input", ({ target }) => showSlice(target.value - 1));
document.addEventListener("click", ({ target }) => {
  if (state.stack) ACTIONS[target.closest("[data-action]")?.dataset.action]?.();
});

whenChanged(
  () => [state.stack],
  () => {
    const { scan } = state.stack;
    for (const control of document.querySelectorAll("[data-needs-model]")) control.hidden = !scan.urls.heat;
    for (const control of document.querySelectorAll("[data-needs-lines]")) control.hidden = !scan.urls.measurements;
    part("adjust").disabled = !scan.urls.edits;
    [part("cold").textContent, part("hot").textContent] = scan.heat_scale?.map((end) => end.toFixed(1)) ?? [];
    part("slices").hidden = scan.slices === 1;
    part("slice").max = scan.slices;
    part("marking").disabled = !scan.may_decide;
    part("stretch").disabled = !hasSpacing(scan);
    part("stretch-name").textContent = hasSpacing(scan) ? "Depth ×2" : "Spacing unknown";
  },
);
whenChanged(
  () => [state.stack, state.index],
  () => {
    const [{ index }, { scores, slices }] = [state, state.stack.scan];
    part("slice").value = index + 1;
    part("slice-label").value = `${index + 1} of ${slices}${scores ? ` · score ${scores[index].toFixed(2)}` : ""}`;
  },
);
whenChanged(
  () => [state.showHeat, state.opacity, state.showMarks, state.showLines, state.showOutlines, state.showGrid, state.tool],
  () => {
    const main = document.querySelector("main");
    main.style.setProperty("--heat", state.showHeat ? state.opacity / 100 : 0);
    main.classList.toggle("without-marks", !state.showMarks);
    main.classList.toggle("without-lines", !state.showLines && state.tool !== "adjust");
    main.classList.toggle("without-outlines", !state.showOutlines);
    main.classList.toggle("without-grid", !state.showGrid);
    main.dataset.tool = state.tool;
  },
);
