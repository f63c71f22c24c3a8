// What the wheel and the pointer do over a pane.

import * as edits from "./edits.js";
import { markRegion, add, newMark } from "./marks.js";
import { adjusting, calliper, linePoint } from "./measuring.js";
import { runsOf, stroke } from "./shapes.js";
import { canEdit, clamp, state, update } from "./state.js";
import { adjust, panBy, stepSlice, zoomBy } from "./view.js";

const WHEEL_PIXELS_A_SLICE = 40;
const SMALLEST_BOX = 2;

// Each starts a drag, and returns what to do with the pointer's previous and present event.
const DRAGS = {
  calliper,
  adjust: adjusting,
  pan: (pane) => (before, now) => {
    const [from, to] = [pane.fractionAt(before), pane.fractionAt(now)];
    panBy(from[0] - to[0], from[1] - to[1]);
  },
  window: () => (before, now) => {
    adjust("brightness", (before.clientY - now.clientY) / 3);
    adjust("contrast", (now.clientX - before.clientX) / 3);
  },
  box(pane, first) {
    const [x0, y0] = pane.pixelAt(first).map(Math.round);
    return (_, now) => {
      const [x1, y1] = pane.pixelAt(now).map(Math.round);
      const box = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
      update({ sketch: Math.min(box[2], box[3]) >= SMALLEST_BOX ? newMark("box", { box }) : null });
    };
  },
  brush(pane) {
    const { columns, rows } = state.stack.scan;
    const { width, height } = pane.frame.getBoundingClientRect();
    const radii = [columns / width, rows / height].map((scale) => Math.max(1, scale * state.brush));
    const mask = new Uint8Array(columns * rows);
    return (before, now) => {
      stroke(mask, columns, pane.pixelAt(before), pane.pixelAt(now), radii);
      const runs = runsOf(mask, columns);
      if (runs.length) update({ sketch: newMark("brush", { runs }) });
    };
  },
};

export function listenTo(pane) {
  const { root } = pane;
  const isMarkable = () => state.stack && pane.content().own && canEdit();
  const isUsable = (tool) => tool === "calliper" || (isMarkable() && (tool !== "adjust" || edits.canAdjust()));
  let [drag, previous, stack, wheeled] = [null, null, null, 0];

  root.addEventListener("pointerdown", (event) => {
    if (!state.stack) return;
    const tool = [isUsable(state.tool) ? state.tool : "pan", "pan", "window"][event.button];
    if (!tool) return;
    root.setPointerCapture(event.pointerId);
    [drag, previous, stack] = [DRAGS[tool](pane, event), event, state.stack];
    drag(event, event);
  });
  root.addEventListener("pointermove", (event) => {
    // A stroke must not run on into the next patient's eye.
    if (drag && stack === state.stack) drag(previous, event);
    previous = event;
  });
  root.addEventListener("lostpointercapture", () => {
    const { sketch, dragged } = state;
    drag = stack = null;
    update({ sketch: null, dragged: null });
    if (sketch) add(sketch);
    if (dragged) edits.adjust(dragged);
  });
  root.addEventListener("dblclick", (event) => {
    if (!isMarkable()) return;
    if (state.tool === "adjust") edits.adjust({ fovea: [state.index, linePoint(pane, event)[0]] });
    if (state.tool !== "pan") return;
    const [x, y] = pane.pixelAt(event).map(Math.floor);
    markRegion(y * state.stack.scan.columns + x);
  });
  root.addEventListener("contextmenu", (event) => event.preventDefault());
  root.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (!state.stack) return;
    if (event.ctrlKey || event.metaKey) return zoomBy(2 ** (-clamp(event.deltaY, -40, 40) / 120), pane.fractionAt(event));
    // A touchpad sends many small steps where a wheel sends one.
    wheeled += event.deltaY;
    if (Math.abs(wheeled) < WHEEL_PIXELS_A_SLICE) return;
    stepSlice(Math.sign(wheeled));
    wheeled = 0;
  });
}
