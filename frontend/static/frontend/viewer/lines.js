// The geometry of layer lines. A slice has three, top first, each a row or NaN for every column.

import { clamp } from "./state.js";

/** An SVG path, broken where the line is not traced. A row's centre is a whole number. */
export function linePath(line) {
  const step = (row, column) => `${Number.isNaN(line[column - 1] ?? NaN) ? "M" : "L"}${column + 0.5} ${(row + 0.5).toFixed(1)}`;
  return line.map((row, column) => (Number.isNaN(row) ? "" : step(row, column))).join("");
}

/** A line's row at a column, or at the nearest one that is traced. */
function rowNear(line, column) {
  for (let away = 0; away < line.length; away++) {
    for (const row of [line[column - away], line[column + away]]) if (Number.isFinite(row)) return row;
  }
  return NaN;
}

/** The place of the line nearest to a point. A wholly untraced line is taken if no other is within `reach` rows. */
export function nearestLine(lines, [column, row], reach) {
  // Of two lines that lie together, this takes the one on the pointer's side.
  const away = (line, place) => Math.abs(rowNear(line, column) + place / 100 - row);
  const distances = lines.map(away).map((distance) => (Number.isNaN(distance) ? reach : distance));
  return distances.indexOf(Math.min(...distances));
}

/**
 * The lines after one is pulled through `points`, each [column, row], from left to right.
 * It eases back to where it was over `ease` columns, and pushes any line that it would cross.
 */
export function pulled(lines, which, points, ease) {
  const line = [...lines[which]];
  for (const [[column, row], side] of [[points[0], -1], [points.at(-1), 1]]) {
    const shift = row - rowNear(lines[which], column) || 0;
    for (let away = 1; away < ease && column + side * away in line; away++) {
      line[column + side * away] += (shift * (1 + Math.cos((Math.PI * away) / ease))) / 2;
    }
  }
  points.forEach(([x0, y0], place) => {
    const [x1, y1] = points[place + 1] ?? [x0 + 1, y0];
    for (let column = x0; column < x1; column++) line[column] = y0 + ((y1 - y0) * (column - x0)) / (x1 - x0);
  });
  const isMoved = (column) => !Object.is(line[column], lines[which][column]);
  const kept = (row, place, column) => (place < which ? Math.min : Math.max)(row, line[column]);
  return lines.map((other, place) =>
    place === which ? line : other.map((row, column) => (isMoved(column) ? kept(row, place, column) : row)),
  );
}

/** Keeps what has moved inside the slice. */
export function within(rows, lines, before) {
  return lines.map((line, place) => line.map((row, column) => (row === before[place][column] ? row : clamp(row, 0, rows - 1))));
}
