// The following eye is reserved and fetched while the present one is being read.

import { post, request } from "./requests.js";
import { Stack } from "./stack.js";
import { part } from "./state.js";

const { api, case: anyCase } = part("next").dataset;
let following = null;

export async function fetchCase(id, isAhead = false) {
  const response = await request(anyCase.replace("/0/", `/${id}/`) + (isAhead ? "?ahead" : ""));
  const stack = new Stack(await response.json(), isAhead);
  await stack.load(stack.scan.start);
  return stack;
}

async function reserve(body, isAhead) {
  // The page's query string is the worklist's filter.
  const response = await post(api + location.search, body);
  return response.status === 204 ? null : fetchCase((await response.json()).id, isAhead);
}

export function forgetFollowing() {
  following?.then((stack) => stack?.close());
  following = null;
}

/** Resolves to the following eye once its first slice is here. A failure only costs time later. */
export function prepareFollowing({ id }) {
  following = reserve({ after: id }, true).catch(() => null);
  return following;
}

/** Null if no eye is waiting. */
export async function takeFollowing() {
  const prepared = following;
  following = null;
  return (await prepared) ?? reserve({}, false);
}
