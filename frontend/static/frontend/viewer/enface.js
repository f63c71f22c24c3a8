// The eye from the front: heat or thickness, and the ETDRS grid, on the localizer.

import { adjust, canAdjust } from "./edits.js";
import { grid } from "./grid.js";
import { foveaOf } from "./overlays.js";
import { greys, HEAT, paint, THICKNESS } from "./pixels.js";
import { clamp, element, part, state, svg, update, whenChanged } from "./state.js";
import { showSlice } from "./view.js";

const SIDE = 384;
const strips = element("canvas");
const overlay = part("face-lines");
let lines = [];

function distanceTo([x0, y0, x1, y1], x, y) {
  return Math.abs((x1 - x0) * (y0 - y) - (x0 - x) * (y1 - y0)) / Math.hypot(x1 - x0, y1 - y0);
}

/** Slices that the file does not place lie in a square of their own, beside any localizer. */
function layOut({ scan, localizer }) {
  const [width, height] = localizer ? [localizer.width, localizer.height] : [0, SIDE];
  if (localizer && scan.lines.length === scan.slices) return { width, height, isPlaced: true, lines: scan.lines };
  if (scan.slices === 1) return { width: width || SIDE, height, lines: [] };
  // Slices are stored in order from the bottom of the fundus to its top.
  const heights = Array.from({ length: scan.slices }, (_, index) => height * (1 - (index + 0.5) / scan.slices));
  return { width: width + height, height, lines: heights.map((y) => [width, y, width + height, y]) };
}

function drawStrips(canvas, levels, colours) {
  const { columns, slices } = state.stack.scan;
  const context = canvas.getContext("2d");
  paint(strips, columns, slices, levels, colours);
  context.imageSmoothingEnabled = false;
  lines.forEach(([x0, y0, x1, y1], index) => {
    const neighbour = lines[index + 1] ?? lines[index - 1] ?? lines[index];
    const gap = Math.max(distanceTo(neighbour, (x0 + x1) / 2, (y0 + y1) / 2), canvas.height / 200) + 1;
    context.resetTransform();
    context.translate(x0, y0);
    context.rotate(Math.atan2(y1 - y0, x1 - x0));
    context.drawImage(strips, 0, index, columns, 1, 0, -gap / 2, Math.hypot(x1 - x0, y1 - y0), gap);
  });
}

/** From [column, slice] to the picture, for slices that are parallel and evenly spaced. */
function rasterMatrix() {
  const { columns, slices } = state.stack.scan;
  const [[x0, y0, x1, y1], [x2, y2]] = [lines[0], lines.at(-1)];
  return new DOMMatrix([(x1 - x0) / columns, (y1 - y0) / columns, (x2 - x0) / (slices - 1), (y2 - y0) / (slices - 1), x0, y0]);
}

const isRaster = () => lines.length > 1 && Boolean(state.stack.scan.slice_mm);

/** It takes the place of the heat, since the two would blend into nonsense. */
function drawThickness() {
  const [{ scan, measurements }, canvas] = [state.stack, part("face-thickness")];
  const isShown = Boolean(state.showThickness && measurements?.map && lines.length > 1);
  part("face-controls").hidden = !measurements?.map || lines.length < 2;
  part("face").classList.toggle("with-thickness", isShown);
  Object.assign(canvas, { width: part("face-image").width, height: part("face-image").height });
  if (!isShown) return;
  if (!isRaster()) return drawStrips(canvas, measurements.map, THICKNESS);
  paint(strips, scan.columns, scan.slices, measurements.map, THICKNESS);
  const context = canvas.getContext("2d");
  context.setTransform(rasterMatrix());
  context.drawImage(strips, 0, -0.5);
}

function drawGrid() {
  const { scan, measurements } = state.stack;
  const fovea = foveaOf(state.stack);
  if (!fovea || !isRaster() || !scan.column_mm) return part("face-grid").replaceChildren();
  const matrix = rasterMatrix();
  const { x, y } = matrix.transformPoint({ x: fovea[1] + 0.5, y: fovea[0] });
  const scales = [Math.hypot(matrix.a, matrix.b) / scan.column_mm, Math.hypot(matrix.c, matrix.d) / scan.slice_mm];
  if (Math.abs(matrix.b) > Math.abs(matrix.a)) scales.reverse();
  part("face-grid").replaceChildren(grid([x, y], scales, scan.eye, state.dragged?.fovea ? null : measurements.thickness));
}

function drawMap() {
  const { stack } = state;
  const layout = layOut(stack);
  const [image, heat] = [part("face-image"), part("face-heat")];
  const isAwaited = stack.scan.urls.localizer && !stack.localizer;
  lines = isAwaited ? [] : layout.lines;
  part("face").hidden = stack.scan.slices === 1 && !stack.scan.urls.localizer;
  for (const canvas of [image, heat]) Object.assign(canvas, { width: layout.width, height: layout.height });
  overlay.setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
  if (stack.localizer) image.getContext("2d").drawImage(stack.localizer, 0, 0);
  if (!layout.isPlaced) drawStrips(image, stack.greyFace, greys());
  drawStrips(heat, stack.heatFace, HEAT);
  // A half-loaded heatmap must not look like a healthy eye's.
  part("face-note").textContent = stack.count < stack.scan.slices ? `${stack.count} of ${stack.scan.slices} slices loaded` : "";
}

function along(index, from, to) {
  const [x0, y0, x1, y1] = lines[index];
  return [from, to].map((share) => `${x0 + (x1 - x0) * share} ${y0 + (y1 - y0) * share}`).join("L");
}

function drawLines() {
  if (!lines.length) return part("face-slices").replaceChildren();
  const { columns } = state.stack.scan;
  const marked = state.marks.map(({ slice, box: [x, , width] }) => `M${along(slice, x / columns, (x + width) / columns)}`);
  part("face-slices").replaceChildren(
    svg("path", { class: "edge own", d: marked.join("") }),
    svg("path", { class: "current", d: `M${along(state.index, 0, 1)}` }),
  );
}

function goToPointer(event) {
  if (event.buttons !== 1 || !lines.length) return;
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
  const distances = lines.map((line) => distanceTo(line, x, y) || 0);
  const index = distances.indexOf(Math.min(...distances));
  showSlice(index);
  if (state.tool !== "adjust" || !canAdjust() || !(state.dragged || event.type === "pointerdown")) return;
  const [[x0, y0, x1, y1], { columns }] = [lines[index], state.stack.scan];
  const share = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2);
  overlay.setPointerCapture(event.pointerId);
  update({ dragged: { fovea: [index, clamp(Math.floor(share * columns), 0, columns - 1)] } });
}

function dropFovea() {
  const { dragged } = state;
  update({ dragged: null });
  if (dragged) adjust(dragged);
}

whenChanged(() => [state.stack, state.stack.count, state.stack.localizer], drawMap);
whenChanged(() => [lines, state.index, state.marks], drawLines);
whenChanged(() => [lines, state.stack.measurements?.map, state.showThickness], drawThickness);
whenChanged(() => [lines, state.stack.measurements, state.dragged], drawGrid);
overlay.addEventListener("lostpointercapture", dropFovea);
overlay.addEventListener("pointerdown", goToPointer);
overlay.addEventListener("pointermove", goToPointer);
