import { part } from "./state.js";

const LETTER_OR_ARROW = /^([a-z]|arrow.*)$/;
let [isTabbing, isPointing] = [false, false];

addEventListener("keydown", ({ key }) => ([isTabbing, isPointing] = [isTabbing || key === "Tab", false]), true);
addEventListener("pointerdown", () => ([isTabbing, isPointing] = [false, true]), true);
// A drop-down list gives up focus after a mouse choice, so that shortcuts work again.
addEventListener("change", ({ target }) => target.matches("select") && isPointing && target.blur());

/** A pressed key's name, such as "shift+s", or null if it is meant for a field or the browser. */
export function shortcut(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (document.querySelector("dialog[open]")) return null;
  if (target.matches("textarea, select")) {
    if (key === "escape") target.blur();
    return null;
  }
  // Arrows turn slices whatever was last clicked, but they still work a control that was tabbed to.
  if (isTabbing && key.startsWith("arrow") && target.matches("[type=range], [type=radio]")) return null;
  // Many layouts need AltGr for brackets, which Windows reports as Ctrl and Alt.
  const isAltGraph = event.getModifierState("AltGraph");
  if (event.altKey && !isAltGraph) return null;
  const control = (event.ctrlKey || event.metaKey) && !isAltGraph ? "control+" : "";
  if (!control && key.length === 1 && !part("single-keys").checked) return null;
  return control + (event.shiftKey && LETTER_OR_ARROW.test(key) ? "shift+" : "") + key;
}
