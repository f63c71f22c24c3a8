// What the viewer shows. Change it with `update`, and every part redraws at once.

export const WHOLE_IMAGE = { zoom: 1, centre: [0.5, 0.5] };
export const NEUTRAL = { brightness: 0, contrast: 0 };

export const state = {
  /** The eye being read, as a Stack; its case is `stack.scan`. */
  stack: null,
  index: 0,
  /** The Stack in the second pane: another scan, or the same one to compare its readers. */
  beside: null,
  marks: [],
  /** The mark under the pointer while it is being drawn. */
  sketch: null,
  /** The `lines` by slice, or the `fovea`, while one is being dragged. */
  dragged: null,
  callipers: [],
  tool: "pan",
  finding: "drusen",
  brush: 8,
  showMarks: true,
  showHeat: true,
  showLines: true,
  showOutlines: true,
  showThickness: true,
  showGrid: true,
  opacity: 40,
  isStretched: true,
  /** A decision or another eye is on its way, so nothing may be edited. */
  isBusy: false,
  ...WHOLE_IMAGE,
  ...NEUTRAL,
};

const painters = [];

export const part = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const hasSpacing = (scan) => Boolean(scan.row_mm && scan.column_mm);
export const canEdit = () => state.stack.scan.may_decide && !state.isBusy;

export function update(changes) {
  Object.assign(state, changes);
  if (state.stack) for (const painter of painters) painter();
}

/** Calls `paint` after each update that changed any of the values that `inputs` lists. */
export function whenChanged(inputs, paint) {
  let last = null;
  painters.push(() => {
    const now = inputs();
    if (last && now.every((value, place) => value === last[place])) return;
    last = now;
    paint();
  });
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** Errors stay until the next message; the rest fade. */
export function say(text, level = "success") {
  const role = level === "error" ? "alert" : "status";
  part("messages").replaceChildren(element("p", { className: `notice ${level}`, role }, text));
}
