// Plotly is large, so it loads only when a chart is first drawn.

const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
let loading;

function loadPlotly() {
  loading ??= new Promise((onload, onerror) => {
    const src = document.body.dataset.plotly;
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
  return loading;
}

/** Draws a figure from frontend/charts/, and resolves to Plotly. */
export async function drawChart(element, figure) {
  await loadPlotly();
  await window.Plotly.react(element, figure.data, figure.layout, CONFIG);
  return window.Plotly;
}
