/** A pressed key's name in lower case, or null if it is meant for a field or the browser. */
export function shortcut(event) {
  const isTyping = event.target.matches("textarea");
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return null;
  return event.key.toLowerCase();
}
