import { drawChart } from "./charts.js";

const figures = JSON.parse(document.getElementById("chart-data").textContent);
for (const element of document.querySelectorAll("[data-chart]")) {
  drawChart(element, figures[element.dataset.chart]);
}
