// Starts the download of the export that was just ordered, as soon as it is ready.

import { refresh } from "./live.js";

const QUICK_LOOKS_MS = [150, 400, 800, 1400];
const live = document.getElementById("live");
const ordered = new URLSearchParams(location.hash.slice(1)).get("ordered");
const watcher = new MutationObserver(downloadIfReady);

function downloadIfReady() {
  const link = document.getElementById(`download-${ordered}`);
  if (!link) return;
  watcher.disconnect();
  link.click();
}

if (ordered) {
  // Or a reload would download it again.
  history.replaceState(null, "", location.pathname + location.search);
  watcher.observe(live, { childList: true });
  for (const delay of QUICK_LOOKS_MS) setTimeout(refresh, delay);
  downloadIfReady();
}
