// Moving through a scan: slices, zoom and pan.

import { explain } from "./requests.js";
import { clamp, say, state, update, WHOLE_IMAGE } from "./state.js";

const MOST_ZOOM = 12;
let wanted = null;

/** The slice on the screen changes only once the new one has arrived. */
export async function showSlice(target) {
  const { stack } = state;
  const index = clamp(target, 0, stack.scan.slices - 1);
  const request = { stack, index };
  wanted = request;
  try {
    if (!stack.grey[index]) await stack.load(index);
    if (request === wanted && stack === state.stack) update({ index });
  } catch (error) {
    if (stack === state.stack) say(`Slice ${index + 1} could not be loaded. ${explain(error)} Try again.`, "error");
  }
  if (request === wanted) wanted = null;
}

export function stepSlice(by) {
  if (!state.sketch && !state.dragged) showSlice((wanted?.stack === state.stack ? wanted.index : state.index) + by);
}

export function stepSuspicious(by) {
  const { suspicious } = state.stack.scan;
  if (!suspicious) return;
  const ordered = by > 0 ? suspicious : suspicious.toReversed();
  if (ordered.length) showSlice(ordered.find((index) => (index - state.index) * by > 0) ?? ordered[0]);
  else say("The model finds no slice suspicious.");
}

export function showFovea() {
  const { scan, measurements } = state.stack;
  if (!scan.sees_model) return;
  const { fovea } = measurements ?? scan;
  if (!fovea) return say("No fovea was found in this scan.");
  showSlice(fovea[0]);
  if (state.zoom > 1) update({ centre: [(fovea[1] + 0.5) / scan.columns, state.centre[1]] });
}

export function panBy(across, down) {
  update({ centre: [clamp(state.centre[0] + across, 0, 1), clamp(state.centre[1] + down, 0, 1)] });
}

/** The point `about` stays where it is on the screen. */
export function zoomBy(factor, about = state.centre) {
  const zoom = clamp(state.zoom * factor, 1, MOST_ZOOM);
  const centre = about.map((point, axis) => clamp(point + ((state.centre[axis] - point) * state.zoom) / zoom, 0, 1));
  update(zoom === 1 ? WHOLE_IMAGE : { zoom, centre });
}

export function adjust(name, by) {
  update({ [name]: clamp(state[name] + by, -100, 100) });
}
