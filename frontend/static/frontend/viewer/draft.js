// Saves the unfinished decision on the server, where only its reader can get it.

import { explain, post } from "./requests.js";
import { part, say, state, whenChanged } from "./state.js";

const FIELDS = ["outcome", "reason", "note"];
const RETRY_MS = 3000;
// The browser's size limit for a keepalive request, which outlives its page.
const KEEPALIVE_CHARACTERS = 16000;
let [saved, saving, clock] = [null, null, null];

const form = () => part("decision");
const work = () => ({ ...Object.fromEntries(FIELDS.map((name) => [name, form().elements[name].value])), marks: state.marks });
const isUnsaved = () => saved !== null && saved !== JSON.stringify(work());

/** Time during which the page was hidden is not reading time. */
function tick() {
  const now = performance.now();
  if (clock.since !== null) clock.seconds += (now - clock.since) / 1000;
  clock.since = document.hidden ? null : now;
  return Math.round(clock.seconds * 10) / 10;
}

export const content = () => ({ ...work(), seconds: tick() });

async function saveAll() {
  while (isUnsaved()) {
    const sent = JSON.stringify(work());
    part("draft-state").textContent = "Saving…";
    await post(state.stack.scan.urls.draft, content(), { keepalive: sent.length < KEEPALIVE_CHARACTERS });
    saved = sent;
    part("draft-state").textContent = "Draft saved";
  }
}

/** One request at a time, so that an older draft cannot land on a newer one. */
export function flush() {
  saving ??= saveAll().finally(() => (saving = null));
  return saving;
}

function save() {
  if (!isUnsaved() || saving) return;
  flush().catch((error) => {
    part("draft-state").textContent = "Draft not saved";
    say(`Your draft is not saved. ${explain(error)} Keep this page open: it will try again.`, "error");
    setTimeout(save, RETRY_MS);
  });
}

/** Stops saving: the eye is decided, or is being left. */
export function end() {
  saved = null;
}

export function begin({ draft, may_decide }) {
  clock = { seconds: draft.seconds, since: null };
  tick();
  if (!may_decide) return;
  for (const name of FIELDS) form().elements[name].value = draft[name];
  saved = JSON.stringify(work());
}

whenChanged(() => [state.marks], save);
part("deciding").addEventListener("input", save);
document.addEventListener("visibilitychange", () => clock && tick());
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
