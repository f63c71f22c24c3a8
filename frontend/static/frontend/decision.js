// Decision keys and buttons that cannot grade an eye by accident.

import { shortcut } from "./keys.js";

// Longer than a double press, so that a second press cannot land on the next patient.
const SETTLE_MS = 600;

export function setUpDecision(form, viewer) {
  const buttons = form.querySelector("fieldset");
  let timer = null;
  let isSent = false;

  function settle() {
    clearTimeout(timer);
    timer = setTimeout(() => (buttons.disabled = false), SETTLE_MS);
  }

  viewer.addEventListener("shown", settle, { once: true });
  document.addEventListener("keydown", (event) => {
    const key = shortcut(event);
    const control = [...form.elements].find(({ dataset }) => dataset.key === key);
    if (!control) return;
    // A key that is held down or hammered keeps the wait going.
    if (control.matches(":disabled") && timer !== null) settle();
    else if (!event.repeat) control.click();
  });
  form.addEventListener("keydown", (event) => {
    // Enter on an outcome would press the form's first button, which is a decision.
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  });
  form.addEventListener("submit", (event) => {
    if (isSent) event.preventDefault();
    isSent = true;
  });
  // Back can restore this page as it was before the decision.
  addEventListener("pageshow", (event) => {
    if (event.persisted) location.reload();
  });
}
