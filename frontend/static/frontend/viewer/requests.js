// Requests that survive a session timeout: they wait until the same reader has signed in again.

import { part } from "./state.js";

const session = JSON.parse(part("session-data").textContent);
let signingIn = null;

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const isSignedOut = ({ type, status }) => type === "opaqueredirect" || status === 401 || status === 403;

/** Hides the scan. If someone else signs in, the page starts afresh, without this reader's work. */
function signInAgain() {
  const dialog = part("signed-out");
  document.body.classList.add("covered");
  dialog.showModal();
  return new Promise((resolve) => {
    const listening = new AbortController();
    const { signal } = listening;
    async function check() {
      const response = await fetch(session.url, { redirect: "manual" });
      if (!response.ok) return;
      const fresh = await response.json();
      listening.abort();
      if (fresh.reader !== session.reader) return location.reload();
      session.csrf = fresh.csrf;
      for (const field of document.getElementsByName("csrfmiddlewaretoken")) field.value = fresh.csrf;
      dialog.close();
      document.body.classList.remove("covered");
      signingIn = null;
      resolve();
    }
    addEventListener("focus", check, { signal });
    part("carry-on").addEventListener("click", check, { signal });
    dialog.addEventListener("close", () => dialog.showModal(), { signal });
  });
}

function causeIn(problem) {
  return problem.detail ?? Object.entries(problem).map(([field, errors]) => `${field}: ${JSON.stringify(errors)}`).join(" ");
}

export async function request(url, options = {}) {
  const headers = options.body ? { "Content-Type": "application/json", "X-CSRFToken": session.csrf } : {};
  const response = await fetch(url, { redirect: "manual", headers, ...options });
  if (response.ok) return response;
  if (isSignedOut(response)) {
    signingIn ??= signInAgain();
    await signingIn;
    return request(url, options);
  }
  const fallback = { detail: `The server answered ${response.status}.` };
  throw new Refused(response.status, causeIn(await response.json().catch(() => fallback)));
}

export const post = (url, data = {}, options = {}) =>
  request(url, { method: "POST", body: JSON.stringify(data), ...options });

export const explain = (error) => (error instanceof Refused ? error.message : "The server is out of reach.");
