import { drawChart } from "./charts.js";
import { setUpDecision } from "./decision.js";
import { shortcut } from "./keys.js";
import { loadImage, Viewer } from "./viewer.js";

const WHEEL_PIXELS_A_SLICE = 40;
const part = (id) => document.getElementById(id);
const data = JSON.parse(part("viewer-data").textContent);
const viewer = new Viewer(data, part("bscan"), part("heat"));
const step = (by) => viewer.show(viewer.index + by);
const actions = {
  arrowleft: () => step(-1),
  arrowup: () => step(-1),
  arrowright: () => step(1),
  arrowdown: () => step(1),
  home: () => viewer.show(0),
  end: () => viewer.show(data.slices.length - 1),
  w: () => viewer.show(data.start),
};

function describeSlice({ type }) {
  const { index } = viewer;
  const score = data.scores ? ` · score ${data.scores[index].toFixed(2)}` : "";
  const fault = data.faults?.[index] ? `The model does not trust this slice: ${data.faults[index]}` : "";
  part("slice").value = index + 1;
  part("slice-label").value = `${index + 1} of ${data.slices.length}${score}`;
  part("slice-note").textContent =
    type === "failed" ? "This slice could not be loaded. Reload the page." : fault;
}

function followSlices(draw) {
  viewer.addEventListener("shown", draw);
  draw();
}

function setUpHeat() {
  const toggle = part("show-heat");
  const opacity = part("opacity");
  const apply = () => (part("heat").style.opacity = toggle.checked ? opacity.value / 100 : 0);
  const adjust = (by) => () => {
    opacity.stepUp(by);
    apply();
  };
  toggle.addEventListener("input", apply);
  opacity.addEventListener("input", apply);
  Object.assign(actions, { h: () => toggle.click(), "-": adjust(-1), "+": adjust(1), "=": adjust(1) });
  apply();
}

async function setUpLocalizer(canvas) {
  const image = await loadImage(canvas.dataset.source);
  Object.assign(canvas, { width: image.width, height: image.height });
  const context = canvas.getContext("2d");
  Object.assign(context, { strokeStyle: "#5fe0ff", lineWidth: image.width / 130 });
  followSlices(() => {
    context.drawImage(image, 0, 0);
    const line = data.lines[viewer.index];
    if (line) context.stroke(new Path2D(`M${line[0]} ${line[1]}L${line[2]} ${line[3]}`));
  });
}

async function setUpProfile(chart) {
  const line = { color: "#dfe6ee", width: 1 };
  const cursor = data.profile.layout.shapes.push({ type: "line", yref: "paper", y0: 0, y1: 1, line }) - 1;
  const plotly = await drawChart(chart, data.profile);
  chart.on("plotly_click", ({ points }) => viewer.show(points[0].x - 1));
  followSlices(() => {
    const x = viewer.index + 1;
    plotly.relayout(chart, { [`shapes[${cursor}].x0`]: x, [`shapes[${cursor}].x1`]: x });
  });
}

viewer.addEventListener("shown", describeSlice);
viewer.addEventListener("failed", describeSlice);
part("slice").addEventListener("input", ({ target }) => viewer.show(target.value - 1));
let wheeled = 0;
part("stage").addEventListener("wheel", (event) => {
  if (event.ctrlKey) return;
  event.preventDefault();
  // A touchpad sends many small steps where a wheel sends one.
  wheeled += event.deltaY;
  if (Math.abs(wheeled) < WHEEL_PIXELS_A_SLICE) return;
  step(Math.sign(wheeled));
  wheeled = 0;
});
document.addEventListener("keydown", (event) => {
  const action = actions[shortcut(event)];
  if (!action) return;
  // Whatever was last clicked, the arrows turn slices and never change an outcome.
  event.preventDefault();
  action();
});
if (data.heat) setUpHeat();
if (part("decision")) setUpDecision(part("decision"), viewer);

// Nothing else is fetched until the first slice is on the screen.
await viewer.show(data.start);
viewer.prefetch();
if (part("localizer")) setUpLocalizer(part("localizer"));
if (data.profile) setUpProfile(part("profile"));
