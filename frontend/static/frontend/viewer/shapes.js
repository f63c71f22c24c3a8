// The geometry of marks, in a slice's own pixels. A run is [row, first column, length].

export function runsOf(mask, columns) {
  const runs = [];
  for (let start = mask.indexOf(1); start >= 0; ) {
    const rowEnd = start - (start % columns) + columns;
    let end = start;
    while (end < rowEnd && mask[end]) end++;
    runs.push([Math.floor(start / columns), start % columns, end - start]);
    start = mask.indexOf(1, end);
  }
  return runs;
}

export function boxAround(runs) {
  const left = runs.reduce((least, [, start]) => Math.min(least, start), Infinity);
  const right = runs.reduce((most, [, start, length]) => Math.max(most, start + length), 0);
  return [left, runs[0][0], right - left, runs.at(-1)[0] + 1 - runs[0][0]];
}

/** Drags an ellipse, which is a circle on the screen, along a line. */
export function stroke(mask, columns, [x0, y0], [x1, y1], [across, down]) {
  const steps = Math.ceil(3 * Math.hypot((x1 - x0) / across, (y1 - y0) / down)) || 1;
  for (let step = 0; step <= steps; step++) {
    const [x, y] = [x0 + ((x1 - x0) * step) / steps, y0 + ((y1 - y0) * step) / steps];
    for (let row = Math.max(0, Math.round(y - down)); row < Math.round(y + down); row++) {
      const half = across * Math.sqrt(Math.max(0, 1 - ((row + 0.5 - y) / down) ** 2));
      const [start, end] = [Math.max(0, Math.round(x - half)), Math.min(columns, Math.round(x + half))];
      mask.fill(1, row * columns + start, row * columns + end);
    }
  }
}

/** The connected region of the heatmap around one pixel. */
export function regionAt(heat, columns, seed) {
  const mask = new Uint8Array(heat.length);
  for (const waiting = [seed]; waiting.length; ) {
    const place = waiting.pop();
    if (!heat[place] || mask[place]) continue;
    mask[place] = 1;
    if (place >= columns) waiting.push(place - columns);
    if (place + columns < heat.length) waiting.push(place + columns);
    if (place % columns) waiting.push(place - 1);
    if ((place + 1) % columns) waiting.push(place + 1);
  }
  return runsOf(mask, columns);
}

/** SVG paths of a mark's inside and edge. */
export function paths({ box: [x, y, width, height], runs }) {
  const box = `M${x} ${y}h${width}v${height}h${-width}z`;
  if (!runs?.length) return { inside: "", edge: box };
  let [inside, edge] = ["", ""];
  // Between two rows, the edge lies where only one of them is covered.
  const ends = Array.from({ length: height + 1 }, () => []);
  for (const [row, start, length] of runs) {
    inside += `M${start} ${row}h${length}v1h${-length}z`;
    edge += `M${start} ${row}v1M${start + length} ${row}v1`;
    for (const line of [row - y, row - y + 1]) ends[line].push(start, start + length);
  }
  ends.forEach((line, place) => {
    line.sort((a, b) => a - b);
    for (let end = 0; end < line.length; end += 2) {
      if (line[end] < line[end + 1]) edge += `M${line[end]} ${y + place}H${line[end + 1]}`;
    }
  });
  return { inside, edge };
}
