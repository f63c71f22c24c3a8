// The eye from the front: each slice's heat along its line on the localizer.

import { svg } from "./pane.js";
import { greys, HEAT, paint } from "./pixels.js";
import { element, part, state, whenChanged } from "./state.js";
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
  if (!lines.length) return overlay.replaceChildren();
  const { columns } = state.stack.scan;
  const marked = state.marks.map(({ slice, box: [x, , width] }) => `M${along(slice, x / columns, (x + width) / columns)}`);
  overlay.replaceChildren(
    svg("path", { class: "edge own", d: marked.join("") }),
    svg("path", { class: "current", d: `M${along(state.index, 0, 1)}` }),
  );
}

function goToPointer(event) {
  if (event.buttons !== 1 || !lines.length) return;
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
  const distances = lines.map((line) => distanceTo(line, x, y) || 0);
  showSlice(distances.indexOf(Math.min(...distances)));
}

whenChanged(() => [state.stack, state.stack.count, state.stack.localizer], drawMap);
whenChanged(() => [lines, state.index, state.marks], drawLines);
overlay.addEventListener("pointerdown", goToPointer);
overlay.addEventListener("pointermove", goToPointer);
