// What is drawn over a B-scan to measure it: outlines, layer lines, the fovea and the calliper.

import { linePath } from "./lines.js";
import { boxAround, paths } from "./shapes.js";
import { element, hasSpacing, state, svg } from "./state.js";

const percent = ([x, y], { columns, rows }) => `left:${(100 * x) / columns}%;top:${(100 * y) / rows}%`;

/** The fovea as [slice, column], following the pointer while it is dragged. */
export const foveaOf = (stack) => (stack === state.stack && state.dragged?.fovea) || stack.measurements?.fovea;

function linesOf(stack, index) {
  return (stack === state.stack && state.dragged?.lines?.[index]) || stack.measurements?.layers[index] || [];
}

/** Where the fovea's pointer is in a slice's pixels, if it is on that slice. */
export function foveaPoint(stack, index) {
  const [slice, column] = foveaOf(stack) ?? [];
  return slice === index ? [column + 0.5, linesOf(stack, index)[0]?.[column] || stack.scan.rows / 4] : null;
}

export function drawLayers(picture, pointers, stack, index) {
  const { columns, rows } = stack.scan;
  const outlines = Object.entries(stack.measurements?.outlines[index] ?? {}).flatMap(([value, runs]) => {
    const { inside, edge } = paths({ box: boxAround(runs), runs });
    return [svg("path", { d: inside, class: `inside outline outline-${value}` }), svg("path", { d: edge, class: `edge outline outline-${value}` })];
  });
  const lines = linesOf(stack, index).map((line, place) => svg("path", { d: linePath(line), class: `edge line line-${place}` }));
  const fovea = foveaPoint(stack, index);
  picture.setAttribute("viewBox", `0 0 ${columns} ${rows}`);
  picture.replaceChildren(...outlines, ...lines);
  pointers.replaceChildren(...(fovea ? [element("span", { className: "fovea", style: percent(fovea, stack.scan) }, "Fovea")] : []));
}

/** In micrometres only where the file gives the spacing that it needs. */
function length([x0, y0], [x1, y1], scan) {
  const [across, down] = [x1 - x0, y1 - y0];
  const isKnown = hasSpacing(scan) || (scan.row_mm && !across) || (scan.column_mm && !down);
  if (!isKnown) return `${Math.round(Math.hypot(across, down))} px`;
  return `${Math.round(1000 * Math.hypot(across * scan.column_mm, down * scan.row_mm))} µm`;
}

export function drawCallipers(picture, labels, stack, index) {
  const { scan } = stack;
  const shown = state.callipers.filter((calliper) => calliper.stack === stack && calliper.index === index);
  picture.setAttribute("viewBox", `0 0 ${scan.columns} ${scan.rows}`);
  picture.replaceChildren(
    ...shown.flatMap(({ from, to }) => [
      svg("path", { d: `M${from}L${to}`, class: "edge" }),
      svg("path", { d: `M${from}h0M${to}h0`, class: "edge ends" }),
    ]),
  );
  labels.replaceChildren(...shown.map(({ from, to }) => element("span", { style: percent(to, scan) }, length(from, to, scan))));
}
