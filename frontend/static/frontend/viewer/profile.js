// The Plotly chart of slice scores. Its cursor is a plain element, which moves within a frame.

import { drawChart } from "../charts.js";
import { part, state, whenChanged } from "./state.js";
import { showSlice } from "./view.js";

const [frame, chart, track] = ["profile-frame", "profile", "profile-track"].map(part);

/** Call once the image is on the screen, since Plotly is slow to load. */
export async function drawProfile() {
  const { scan } = state.stack;
  if (!scan.profile || scan.slices === 1) return;
  await drawChart(chart, scan.profile);
  if (scan === state.stack.scan) frame.classList.add("drawn");
}

function goToPointer(event) {
  if (event.buttons !== 1) return;
  const { left, width } = track.getBoundingClientRect();
  showSlice(Math.floor(((event.clientX - left) / width) * state.stack.scan.slices));
}

whenChanged(
  () => [state.stack.scan],
  () => {
    const { profile, worst } = state.stack.scan;
    frame.hidden = !profile;
    // The last patient's scores must not stand under this one's image.
    frame.classList.remove("drawn");
    if (!profile) return;
    const { l, r, t, b } = profile.layout.margin;
    track.style.inset = `${t}px ${r}px ${b}px ${l}px`;
    chart.ariaLabel = `Score of each slice; the highest is slice ${worst + 1}`;
  },
);
whenChanged(
  () => [state.stack, state.index],
  () => (track.firstElementChild.style.left = `${(100 * (state.index + 0.5)) / state.stack.scan.slices}%`),
);
frame.addEventListener("pointerdown", goToPointer);
frame.addEventListener("pointermove", goToPointer);
