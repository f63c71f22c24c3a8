// Drags that measure: the calliper, and moving a line or the fovea. See DRAGS in gestures.js.

import { nearestLine, pulled, within } from "./lines.js";
import { clamp, state, update } from "./state.js";

// In pixels on the screen.
const SMALLEST_DRAG = 3;
const POINT_GAP = 10;
const EASE = 48;
const REACH = 30;

const distance = (from, to) => Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY);

/** The [column, row] under the pointer, as lines count them. */
export function linePoint(pane, event) {
  const [[x, y], { columns, rows }] = [pane.pixelAt(event), state.stack.scan];
  return [Math.min(columns - 1, Math.floor(x)), clamp(y - 0.5, 0, rows - 1)];
}

/** A click without a drag clears the slice's callipers. With Shift it keeps upright or level. */
export function calliper(pane, first) {
  const [{ stack, index }, others, from] = [pane.content(), state.callipers, pane.pixelAt(first)];
  return (_, now) => {
    if (distance(first, now) < SMALLEST_DRAG) {
      return update({ callipers: others.filter((other) => other.stack !== stack || other.index !== index) });
    }
    const to = pane.pixelAt(now);
    const fixed = Math.abs(now.clientX - first.clientX) < Math.abs(now.clientY - first.clientY) ? 0 : 1;
    if (now.shiftKey) to[fixed] = from[fixed];
    update({ callipers: [...others, { stack, index, from, to }] });
  };
}

/** Pulling up or down bends the line there; moving sideways redraws it along the pointer's path. */
function dragLine(pane, first) {
  const { stack, index } = state;
  const [lines, { columns, rows }] = [stack.measurements.layers[index], stack.scan];
  const { width, height } = pane.frame.getBoundingClientRect();
  const [gap, ease] = [POINT_GAP, EASE].map((length) => Math.ceil((length * columns) / width));
  const which = nearestLine(lines, linePoint(pane, first), (REACH * rows) / height);
  let [points, latest] = [[], linePoint(pane, first)];
  return (before, now) => {
    if (!state.dragged && distance(first, now) < SMALLEST_DRAG) return;
    const point = linePoint(pane, now);
    // Points are left behind only a gap apart, so that a wavering hand makes no spikes.
    if (Math.abs(point[0] - latest[0]) >= gap) {
      const left = linePoint(pane, before);
      points = [...points.filter(([column]) => column !== left[0]), left];
      latest = point;
    }
    const [low, high] = [point[0], points.at(-1)?.[0] ?? point[0]].sort((a, b) => a - b);
    points = points.filter(([column]) => (column <= low || column >= high) && Math.abs(column - point[0]) >= gap / 2);
    const path = [...points, point].sort((a, b) => a[0] - b[0]);
    update({ dragged: { lines: { [index]: within(rows, pulled(lines, which, path, ease), lines) } } });
  };
}

function dragFovea(pane, first) {
  return (_, now) => {
    if (state.dragged || distance(first, now) >= SMALLEST_DRAG) update({ dragged: { fovea: [state.index, linePoint(pane, now)[0]] } });
  };
}

export const adjusting = (pane, first) => (first.target.matches(".fovea") ? dragFovea : dragLine)(pane, first);
