// The ETDRS grid with its figures, for the view from the front.

import { svg } from "./state.js";

const RADII_MM = [0.5, 1.5, 3];
const FIGURES_MM = [0, 1, 2.25];
const FIGURE_HEIGHT_MM = 0.42;

/** Which way each zone lies. The nose is to the right in a right eye's picture. */
function directions(eye) {
  const nasal = eye === "R" ? 1 : -1;
  return { C: [0, 0], S: [0, -1], I: [0, 1], ...(eye ? { N: [nasal, 0], T: [-nasal, 0] } : {}) };
}

/** Centred at [x, y], where a millimetre is `across` by `down` pixels. */
export function grid([x, y], [across, down], eye, thickness) {
  const [inner, , outer] = RADII_MM.map((radius) => radius * Math.SQRT1_2);
  const spokes = [[1, 1], [1, -1], [-1, 1], [-1, -1]].map(
    ([right, below]) => `M${x + right * inner * across} ${y + below * inner * down}L${x + right * outer * across} ${y + below * outer * down}`,
  );
  const made = svg("g", { class: "grid", "font-size": FIGURE_HEIGHT_MM * Math.min(across, down) });
  made.append(
    ...RADII_MM.map((radius) => svg("ellipse", { cx: x, cy: y, rx: radius * across, ry: radius * down })),
    svg("path", { d: spokes.join("") }),
  );
  for (const [[side, ring], micrometres] of Object.entries(thickness ?? {})) {
    const [right, below] = directions(eye)[side] ?? [];
    if (right === undefined) continue;
    const figure = svg("text", { x: x + right * FIGURES_MM[ring] * across, y: y + below * FIGURES_MM[ring] * down });
    figure.textContent = micrometres === null ? "–" : Math.round(micrometres);
    made.append(figure);
  }
  return made;
}
