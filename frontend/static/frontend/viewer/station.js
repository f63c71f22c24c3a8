// The viewer: shows an eye, records the decision, and goes on to the next without a page load.

import { besideFor } from "./compare.js";
import { ACTIONS } from "./controls.js";
import { actionFor, whenDecided } from "./decision.js";
import * as draft from "./draft.js";
import { editsSaved } from "./edits.js";
import "./enface.js";
import * as guard from "./guard.js";
import { forgetHistory } from "./history.js";
import { shortcut } from "./keys.js";
import { drawProfile } from "./profile.js";
import { fetchCase, forgetFollowing, prepareFollowing, takeFollowing } from "./queue.js";
import { explain, post } from "./requests.js";
import { Stack } from "./stack.js";
import { NEUTRAL, part, say, state, update, WHOLE_IMAGE } from "./state.js";

const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
let turns = Promise.resolve();

/** The name, the image and the form change in one step, so that they are always one patient's. */
function show(stack) {
  const [{ scan }, last] = [stack, state.stack];
  guard.lock();
  draft.end();
  forgetHistory();
  for (const [id, html] of Object.entries(scan.html)) part(id).innerHTML = html;
  document.title = document.title.replace(/\d+/, scan.id);
  const work = { marks: scan.draft.marks, sketch: null, showMarks: true, dragged: null, callipers: [] };
  // A slip on the next eye must not move its lines.
  if (state.tool === "adjust") work.tool = "pan";
  update({ stack, index: scan.start, beside: besideFor(stack), ...work, ...WHOLE_IMAGE, ...NEUTRAL });
  draft.begin(scan);
  last?.close();
  settleIn(stack).catch((error) => stack.isClosed || say(`${explain(error)} Reload the page.`, "error"));
}

/** Work that can wait until the image is on the screen. */
async function settleIn(stack) {
  const { scan } = stack;
  await painted();
  performance.clearMarks("shown");
  performance.mark("shown", { detail: scan.id });
  if (stack.isAhead) {
    const now = await (await post(scan.urls.viewed)).json();
    stack.isAhead = false;
    const isStale = Object.entries(now).some(([name, value]) => scan[name] !== value);
    if (isStale && !stack.isClosed) return inTurn(async () => stack.isClosed || reopen(scan.id));
  }
  if (stack.isClosed) return;
  guard.unlockSoon();
  const [following] = await Promise.all([scan.is_queued && prepareFollowing(scan), stack.fill(), drawProfile()]);
  if (following && !stack.isClosed) await following.fill();
}

/** Runs one change of eye at a time, with editing shut off meanwhile. */
function inTurn(change) {
  guard.lock();
  const setBusy = (isBusy) => {
    part("deciding").inert = isBusy;
    update({ isBusy });
  };
  turns = turns.then(async () => {
    setBusy(true);
    await change().catch((error) => say(`${explain(error)} Reload the page.`, "error"));
    setBusy(false);
  });
}

async function reopen(id) {
  await Promise.all([draft.flush(), editsSaved()]);
  forgetFollowing();
  show(await fetchCase(id));
}

async function record(decision) {
  const { scan } = state.stack;
  // The reader must see that an edit was refused before the eye is gone.
  if (!(await editsSaved())) return guard.unlockSoon();
  try {
    await draft.flush();
    await post(scan.urls.decide, { ...draft.content(), decision, version: scan.version });
  } catch (error) {
    // Without an answer it may have been recorded; the version then refuses a second try.
    say(error.status ? `Not recorded. ${explain(error)}` : `${explain(error)} Decide again in a moment.`, "error");
    return error.status === 409 ? reopen(scan.id) : guard.unlockSoon();
  }
  draft.end();
  say(`Scan ${scan.id} saved as ${decision}. Backspace goes back to it.`);
  const following = !scan.urls.second_reading && (await takeFollowing());
  if (!following) return leave(scan.urls.second_reading);
  history.pushState({ id: following.scan.id, hasPrevious: true }, "", following.scan.urls.page + location.search);
  show(following);
}

function leave(action = part("next").action) {
  Object.assign(part("next"), { action }).submit();
}

function goBack() {
  if (history.state.hasPrevious) history.back();
  else say("You read no earlier eye on this page. Find older ones under My decisions.");
}

document.addEventListener("keydown", (event) => {
  const key = shortcut(event);
  if (!key || !state.stack) return;
  const action = key === "backspace" ? () => event.repeat || goBack() : (ACTIONS[key] ?? actionFor(key, event.repeat));
  if (!action) return;
  event.preventDefault();
  if (!state.isBusy) action();
});
whenDecided((decision) => inTurn(() => record(decision)));
addEventListener("popstate", ({ state: entry }) => {
  part("messages").replaceChildren();
  inTurn(() => reopen(entry.id));
});
// Back can restore this page as it was before a decision, or a sign-out.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const first = new Stack(JSON.parse(part("case-data").textContent));
part("case-data").remove();
history.replaceState({ ...history.state, id: first.scan.id }, "");
try {
  await first.load(first.scan.start);
  show(first);
} catch (error) {
  say(`The image could not be loaded. ${explain(error)} Reload the page.`, "error");
}
