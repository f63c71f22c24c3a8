// Tells the server when the user is active, and clears the screen once the sign-in has ended.

const REPORT_EVERY_MS = 30_000;
const { session, signIn } = document.getElementById("idle").dataset;
const token = document.querySelector("[name=csrfmiddlewaretoken]").value;
let reportedAt = Date.now();
let endsAt = Infinity;
let timer;

async function ask(method) {
  try {
    const response = await fetch(session, { method, headers: { "X-CSRFToken": token } });
    // Signing in again in another tab changes the token.
    if (!response.ok && method === "POST") return ask("GET");
    endsAt = Date.now() + (await response.json()).seconds_left * 1000;
  } catch {
    // The server is unreachable: keep its last answer.
  }
  if (endsAt <= Date.now()) {
    location.assign(`${signIn}?next=${encodeURIComponent(location.pathname + location.search)}`);
  } else {
    askIn(Math.min(endsAt - Date.now() + 100, 2 * REPORT_EVERY_MS));
  }
}

function askIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(ask, milliseconds, "GET");
}

export function noteActivity() {
  if (Date.now() - reportedAt < REPORT_EVERY_MS) return;
  reportedAt = Date.now();
  ask("POST");
}

for (const name of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(name, noteActivity, { capture: true, passive: true });
}
askIn(2 * REPORT_EVERY_MS);
