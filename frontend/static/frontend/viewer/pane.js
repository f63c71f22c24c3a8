// One B-scan on the screen, in layers: pixels, heat, measurements and marks, with a caption and a scale bar.

import { findingName } from "./marks.js";
import { drawCallipers, drawLayers } from "./overlays.js";
import { greys, HEAT, paint } from "./pixels.js";
import { paths } from "./shapes.js";
import { clamp, element, hasSpacing, state, svg, update, whenChanged } from "./state.js";

// OCT is read stretched in depth, so that its thin layers can be told apart.
const DEPTH_STRETCH = 2;
const LONGEST_BAR = 95;

/** Width over height. Where spacing is known, eyes look alike however they were sampled. */
function aspect(scan) {
  if (!hasSpacing(scan)) return scan.columns / scan.rows;
  return (scan.columns * scan.column_mm) / (scan.rows * scan.row_mm * (state.isStretched ? DEPTH_STRETCH : 1));
}

/** A round length, in micrometres only where the file gives the spacing. */
function drawBar(bar, screenPerPixel, millimetres) {
  const screenPerUnit = millimetres ? screenPerPixel / (millimetres * 1000) : screenPerPixel;
  const most = LONGEST_BAR / screenPerUnit;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = power * [5, 2, 1].find((digit) => digit * power <= most);
  bar.style.setProperty("--length", `${length * screenPerUnit}px`);
  if (!millimetres) bar.textContent = `${length} px`;
  else bar.textContent = length >= 1000 ? `${length / 1000} mm` : `${length} µm`;
}

export class Pane {
  #size = [0, 0];

  /** `content()` gives the stack, the slice, the caption, and own and another's marks. */
  constructor(root, content) {
    Object.assign(this, { root, content });
    const find = (name) => root.querySelector(`.${name}`);
    this.frame = find("frame");
    const follow = (inputs, draw) =>
      whenChanged(
        () => (content() ? [content().stack, ...inputs(content())] : [null]),
        () => content() && draw(content(), content().stack.scan),
      );
    whenChanged(() => [!content()], () => (root.hidden = !content()));
    follow(
      ({ stack, index }) => [stack.grey[index], state.brightness, state.contrast],
      ({ stack, index }, { columns, rows }) =>
        paint(find("bscan"), columns, rows, stack.grey[index], greys(state.brightness, state.contrast)),
    );
    follow(
      ({ stack, index }) => [stack.heat[index]],
      ({ stack, index }, { columns, rows }) => paint(find("heat"), columns, rows, stack.heat[index], HEAT),
    );
    follow(
      ({ stack, index, caption }) => [index, caption, stack.grey[index]],
      ({ stack, index, caption }, scan) => {
        const fault = scan.faults?.[index] ? `The model does not trust this slice: ${scan.faults[index]}` : "";
        find("caption").textContent = caption;
        find("position").textContent = `${index + 1} / ${scan.slices}`;
        find("note").textContent = stack.grey[index] ? fault : "Loading…";
      },
    );
    follow(
      () => [this.#size, state.zoom, state.centre, state.isStretched],
      (_, scan) => this.#place(scan, find),
    );
    follow(
      ({ index, own, theirs }) => [index, own, theirs, state.sketch],
      (shown, scan) => this.#drawMarks(shown, scan, find),
    );
    follow(
      ({ stack, index }) => [index, stack.measurements, state.dragged],
      ({ stack, index }) => drawLayers(find("layers"), find("pointers"), stack, index),
    );
    follow(
      ({ index }) => [index, state.callipers],
      ({ stack, index }) => drawCallipers(find("callipers"), find("lengths"), stack, index),
    );
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      update();
    }).observe(root);
  }

  #place(scan, find) {
    if (!this.#size[0]) this.#size = [this.root.clientWidth, this.root.clientHeight];
    const [across, down] = this.#size;
    const width = Math.max(1, Math.min(across, down * aspect(scan))) * state.zoom;
    const height = width / aspect(scan);
    const [left, top] = [across / 2 - state.centre[0] * width, down / 2 - state.centre[1] * height];
    this.frame.style.cssText = `width:${width}px;height:${height}px;translate:${Math.round(left)}px ${Math.round(top)}px`;
    drawBar(find("across"), width / scan.columns, scan.column_mm);
    drawBar(find("down"), height / scan.rows, scan.row_mm);
  }

  #drawMarks({ index, own, theirs }, { columns, rows }, find) {
    const [shapes, labels] = [[], []];
    const mine = own ? [...own, ...(state.sketch ? [state.sketch] : [])] : [];
    for (const [marks, whose] of [[theirs ?? [], "theirs"], [mine, "own"]]) {
      for (const mark of marks.filter(({ slice }) => slice === index)) {
        const { inside, edge } = paths(mark);
        shapes.push(svg("path", { d: inside, class: `inside ${whose}` }), svg("path", { d: edge, class: `edge ${whose}` }));
        const [x, y, , height] = mark.box;
        const style = `left:${(100 * x) / columns}%;top:${(100 * (whose === "own" ? y : y + height)) / rows}%`;
        labels.push(element("span", { className: whose, style }, findingName(mark)));
      }
    }
    find("shapes").setAttribute("viewBox", `0 0 ${columns} ${rows}`);
    find("shapes").replaceChildren(...shapes);
    find("labels").replaceChildren(...labels);
  }

  /** Where the pointer is, as fractions of the image's width and height. */
  fractionAt({ clientX, clientY }) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  /** The same in the image's pixels, and within it. */
  pixelAt(event) {
    const [[x, y], { columns, rows }] = [this.fractionAt(event), this.content().stack.scan];
    return [clamp(x, 0, 1) * columns, clamp(y, 0, 1) * rows];
  }
}
