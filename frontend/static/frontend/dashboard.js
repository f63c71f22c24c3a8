import { drawChart } from "./charts.js";

const figures = JSON.parse(document.getElementById("chart-data").textContent);
for (const element of document.querySelectorAll("[data-chart]")) {
  drawChart(element, figures[element.dataset.chart]).catch(() => {
    element.role = "alert";
    element.textContent = "The chart could not be loaded. Reload the page.";
  });
}
