// The reader's own marks.

import { change as record } from "./history.js";
import { boxAround, regionAt } from "./shapes.js";
import { canEdit, element, part, say, state, update, whenChanged } from "./state.js";
import { showSlice } from "./view.js";

const FINDINGS = new Map([...part("finding").options].map(({ value, text }) => [value, text]));
const FORMER_FINDINGS = JSON.parse(part("former-findings").textContent);

export const findingName = (mark) => FORMER_FINDINGS[mark.former_finding] ?? FINDINGS.get(mark.finding);

function show(marks) {
  const before = state.marks;
  update({ marks, showMarks: true });
  const changed = marks.find((mark) => !before.includes(mark)) ?? before.find((mark) => !marks.includes(mark));
  showSlice(changed.slice);
}

const change = (marks) => record(show, state.marks, marks);
export const add = (mark) => change([...state.marks, mark]);
const remove = (mark) => change(state.marks.filter((other) => other !== mark));

export function newMark(tool, shape) {
  return { slice: state.index, finding: state.finding, tool, box: shape.box ?? boxAround(shape.runs), ...shape };
}

export function removeLast() {
  const last = state.marks.findLast(({ slice }) => slice === state.index);
  if (last) remove(last);
}

export function stepFinding(by) {
  const findings = [...FINDINGS.keys()];
  update({ finding: findings.at((findings.indexOf(state.finding) + by) % findings.length) });
}

/** Marks the heatmap's region at a pixel, or else the slice's hottest unmarked region. */
export function markRegion(pixel) {
  const { columns } = state.stack.scan;
  const heat = state.stack.heat[state.index]?.slice();
  if (!heat || !canEdit()) return;
  for (const { runs } of state.marks.filter(({ slice, tool }) => slice === state.index && tool === "heat")) {
    for (const [row, start, length] of runs) heat.fill(0, row * columns + start, row * columns + start + length);
  }
  const seed = pixel ?? heat.indexOf(heat.reduce((most, level) => Math.max(most, level)));
  if (heat[seed]) add(newMark("heat", { runs: regionAt(heat, columns, seed) }));
  else say(`The heatmap has no unmarked region ${pixel === undefined ? "on this slice" : "there"}.`);
}

function chip(mark) {
  const name = `${findingName(mark)}, slice ${mark.slice + 1}`;
  const open = element("button", { title: name, onclick: () => showSlice(mark.slice) }, name.replace(", slice", " ·"));
  const cross = element("button", { ariaLabel: `Remove ${name}`, onclick: () => remove(mark) }, "×");
  return element("li", {}, open, ...(state.stack.scan.may_decide ? [cross] : []));
}

whenChanged(
  () => [state.marks],
  () => part("marks").replaceChildren(...state.marks.map(chip)),
);
