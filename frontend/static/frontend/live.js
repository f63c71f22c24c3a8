// Keeps the page's #live part up to date by fetching the page again.

const INTERVAL_MS = 2000;
const live = document.getElementById("live");
const stale = document.getElementById("stale");
// A form's token differs at every rendering, which is no reason to redraw.
const gist = (part) => part.innerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");

export async function refresh() {
  try {
    const response = await fetch(location.href, { redirect: "error" });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("live");
    if (gist(fresh) !== gist(live)) {
      const focused = live.contains(document.activeElement) && document.activeElement.id;
      live.replaceChildren(...fresh.childNodes);
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    }
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
}

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, INTERVAL_MS);
}

setTimeout(keepFresh, INTERVAL_MS);
