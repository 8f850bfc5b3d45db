"""What no page of the site may have, found by looking at it in the browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page

_LAYOUT = """() => {
  const faults = [];
  const crosses = (shape, text) => {
    const box = text.getBBox();
    const [top, bottom] = [box.y + 2, box.y + box.height - 2];  // a line of text has some padding
    const meets = ({ x, y, width = 0, height = 0 }) =>
      x < box.x + box.width && x + width > box.x && y < bottom && y + height > top;
    if (!shape.matches("path, line")) return meets(shape.getBBox());
    for (let along = 0, length = shape.getTotalLength(); along < length; along += 3) {
      if (meets(shape.getPointAtLength(along))) return true;
    }
    return false;
  };
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const host of document.querySelectorAll("[data-t2l-figure]")) {
    const name = host.dataset.t2lFigure;
    const figure = host.querySelector(".t2l-figure");
    if (!figure?.querySelector(".t2l-stage > *")) faults.push(`${name} draws nothing`);
    if (!figure) continue;
    if (figure.scrollWidth > figure.clientWidth + 1) faults.push(`${name} overflows its frame`);
    for (const text of figure.querySelectorAll("svg text")) {
      const [box, frame] = [text, text.closest("svg")].map((e) => e.getBoundingClientRect());
      const out = Math.max(frame.left - box.left, box.right - frame.right,
                           frame.top - box.top - 2, box.bottom - frame.bottom - 2);
      if (box.width > 0 && out > 1) faults.push(`${name} clips the label "${text.textContent}"`);
    }
    for (const caption of figure.querySelectorAll(".t2l-chart .t2l-halo")) {
      const drawn = ":is(path, circle, .t2l-rule, .t2l-halo)";
      const others = [...caption.ownerSVGElement.querySelectorAll(drawn)];
      if (others.some((other) => other !== caption && crosses(other, caption))) {
        faults.push(`${name} draws through the label "${caption.textContent}"`);
      }
    }
    if (/\\b(NaN|undefined)\\b|\\[object /.test(figure.innerText)) {
      faults.push(`${name} shows NaN, undefined or [object]`);
    }
  }
  for (const cell of document.querySelectorAll("article td:not(.t2l-figure *)")) {
    const contents = document.createRange();
    contents.selectNodeContents(cell);
    const line = parseFloat(getComputedStyle(cell).lineHeight);
    const lines = Math.round(contents.getBoundingClientRect().height / line);
    if (lines >= 4 && cell.offsetWidth < 110) {
      faults.push(`a thin column squeezes "${cell.innerText.slice(0, 40)}" into ${lines} lines`);
    }
  }
  for (const error of document.querySelectorAll("mjx-merror")) faults.push(error.title);
  return faults;
}"""


def layout_faults(page: Page) -> list[str]:
    """Sideways scroll, a spoilt figure or label, a squeezed table, and broken maths."""
    return list(page.evaluate(_LAYOUT))


def accessibility_faults(page: Page, only_contrast: bool = False) -> list[str]:
    """axe-core's serious and critical findings."""
    options: dict[str, object] = {"resultTypes": ["violations"], "preload": False}
    if only_contrast:
        options["runOnly"] = ["color-contrast"]
    violations = Axe().run(page, options=options).response["violations"]
    return [
        f"{found['id']} ({len(found['nodes'])}): {found['nodes'][0]['html'][:160]}"
        f" {found['nodes'][0]['failureSummary'][:240]}"
        for found in violations
        if found["impact"] in ("serious", "critical")
    ]
