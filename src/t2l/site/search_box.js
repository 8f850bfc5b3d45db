// A query travels in the address, and servers refuse a long one. A traceback ends with its error.
globalThis.addEventListener("formdata", ({ formData }) => {
  if (formData.has("q")) formData.set("q", formData.get("q").slice(-1000));
}, { capture: true });
// Escape drops what an input method has begun. The theme would close the search box for it.
globalThis.addEventListener("keydown", (event) => {
  if (event.isComposing && event.target.name === "q") event.stopImmediatePropagation();
}, { capture: true });
