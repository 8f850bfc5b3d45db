// The link to the other edition keeps the reader's place, and what they did to the figures.
// Its address names the section or the figures' state, which is all that a new tab gets.
// Within a tab, the rest travels in sessionStorage.
{
  const { document, history, ResizeObserver } = globalThis;
  const link = document.querySelector(".t2l-switch");
  const KEY = "t2l switch";
  const LINE = 80; // pixels from the window's top, just under the header: where the reader is

  // Both editions have the same of these in a section, in the same order.
  const WHOLE = "tr, .cell_output, [data-t2l-figure], .admonition";
  const BLOCKS = `:is(h1, h2, h3, h4, p, pre, summary, div.math, ${WHOLE})` +
    `:not(:is(${WHOLE}) *, .t2l-edition-note)`;
  const blocksIn = (section) => [...section.querySelectorAll(BLOCKS)];
  const folds = () => [...document.querySelectorAll("article details:not(.t2l-figure *)")];

  /** The first block that reaches below the line. There is none at the top of the page. */
  const blockInView = () => {
    const isShown = (block) => block.matches("summary") || !block.closest("details:not([open])");
    const article = globalThis.scrollY > 0 && document.querySelector("article section");
    return (article ? blocksIn(article) : []).find((block) =>
      isShown(block) && block.getBoundingClientRect().bottom > LINE
    );
  };

  const placeOf = (block) => {
    const [section, { top, height }] = [block.closest("section"), block.getBoundingClientRect()];
    return {
      section: section.id,
      index: blocksIn(section).indexOf(block),
      gap: Math.max(top - LINE, 0),
      passed: Math.max(LINE - top, 0) / (height || 1),
    };
  };

  const goTo = ({ section, index, gap, passed }) => {
    const around = document.getElementById(section) ?? document.body;
    const { top, height } = (blocksIn(around)[index] ?? around).getBoundingClientRect();
    globalThis.scrollBy({ top: top + passed * height - gap - LINE, behavior: "instant" });
  };

  /** Figures, fonts and maths move the page as it loads. It is held until they end, or a touch. */
  const hold = (go) => {
    const watcher = new ResizeObserver(go);
    let held = true;
    const release = () => {
      held = false;
      watcher.disconnect();
    };
    watcher.observe(document.querySelector("article") ?? document.body);
    for (const event of ["wheel", "pointerdown", "keydown"]) {
      globalThis.addEventListener(event, release, { once: true, capture: true, passive: true });
    }
    globalThis.addEventListener("load", async () => {
      await Promise.all([globalThis.MathJax?.startup?.promise, document.fonts.ready]);
      if (held) go();
      release();
    });
  };

  /** A browser may refuse its storage, and the address alone then keeps the place. */
  const inStorage = (action) => {
    try {
      return action(sessionStorage);
    } catch {
      return null;
    }
  };

  const aim = () => {
    const figures = Object.values(globalThis.t2lPage?.parts ?? {}).reverse().join(";");
    link.search = location.search;
    link.hash = figures || (blockInView()?.closest("tr[id], section").id ?? "");
  };

  const leave = ({ ctrlKey, metaKey, shiftKey, altKey }) => {
    aim();
    if (ctrlKey || metaKey || shiftKey || altKey) return;
    const { changes = {}, views = {} } = globalThis.t2lPage ?? {};
    const block = blockInView();
    const carried = {
      to: link.pathname,
      place: block && placeOf(block),
      open: folds().map((fold) => fold.open),
      figures: changes,
      views: Object.fromEntries(Object.entries(views).map(([key, view]) => [key, view()])),
    };
    inStorage((items) => items.setItem(KEY, JSON.stringify(carried)));
  };

  const arrive = ({ place, open, figures, views }) => {
    history.replaceState({ figures, views }, ""); // where figures/kit/address.js looks
    folds().forEach((fold, i) => fold.open = open[i]);
    if (place) hold(() => goTo(place));
  };

  for (const event of ["pointerdown", "focus"]) link?.addEventListener(event, aim);
  link?.addEventListener("click", leave);
  const carried = JSON.parse(inStorage((items) => items.getItem(KEY)));
  inStorage((items) => items.removeItem(KEY));
  if (carried?.to === location.pathname) arrive(carried);
}
