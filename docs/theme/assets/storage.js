// The theme keeps preferences through these globals. The manual has none to keep.
window.__md_scope = new URL("..", document.currentScript.src);
window.__md_get = () => null;
window.__md_set = () => {};
