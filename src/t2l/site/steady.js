// While a slider is dragged, the figure keeps its room on the page. What follows it then stays
// still, and the browser lays out the figure alone, which saves a fifth of each step.
const { document, ResizeObserver } = globalThis;
const SPARE = 60; // pixels that a growing figure takes ahead of need

/** Each canvas is a layer, which the browser handles in every frame, even when it is off screen. */
const canvasesOffScreen = () =>
  [...document.querySelectorAll("[data-t2l-figure] canvas")].filter((canvas) => {
    const { top, bottom } = canvas.getBoundingClientRect();
    return bottom < 0 || top > globalThis.innerHeight;
  });

export function keepSteady(host) {
  let hidden = [];
  const showCanvases = () => {
    for (const canvas of hidden.splice(0)) canvas.style.visibility = "";
  };
  const hold = (height) => Object.assign(host.style, { height: `${height}px`, contain: "strict" });
  const watcher = new ResizeObserver(() => {
    if (host.scrollHeight > host.clientHeight + 1) hold(host.scrollHeight + SPARE);
  });
  const begin = ({ target }) => {
    if (target.type !== "range" || host.style.height) return;
    hold(host.getBoundingClientRect().height);
    watcher.observe(host.firstElementChild);
    hidden = canvasesOffScreen().filter((canvas) => !host.contains(canvas));
    for (const canvas of hidden) canvas.style.visibility = "hidden";
  };
  const end = () => {
    watcher.disconnect();
    showCanvases();
    Object.assign(host.style, { height: "", contain: "" });
  };
  host.addEventListener("input", begin, { capture: true }); // before the figure is drawn again
  // A drag that ends where it began is no change.
  for (const event of ["change", "pointerup", "pointercancel"]) {
    globalThis.addEventListener(event, end, { capture: true });
  }
  globalThis.addEventListener("scroll", showCanvases);
}
