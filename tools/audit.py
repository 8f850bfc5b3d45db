"""What no page of the site may have, found by looking at it in the browser."""

import json
from typing import Any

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
  const header = document.querySelector(".bd-header-article")?.getBoundingClientRect();
  for (const item of document.querySelectorAll(".header-article-item")) {
    const { top, bottom, right, height } = item.getBoundingClientRect();
    const out = Math.max(header.top - top, bottom - header.bottom, right - header.right);
    if (height > 0 && out > 1) faults.push("the header's buttons do not fit it");
  }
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

# axe is slow, and a page has thousands of elements of a few hundred sorts, most of them seen on an
# earlier page. So axe gets one element of each new sort. Two functions give an element's sort.

# For contrast: the kind of element, its ink, whether its type is large, and what shows behind it.
_LOOK = r"""(() => {
  const behind = new Map([[null, { paint: "", fading: "" }]]);
  const backdrop = (el) => {
    if (!behind.has(el)) {
      const { backgroundColor: colour, backgroundImage: image, opacity } = getComputedStyle(el);
      let { paint, fading } = backdrop(el.parentElement);
      if (opacity < 1) fading += opacity;
      if (!fading && colour.startsWith("rgb(")) paint = "";  // nothing shows through
      if (colour !== "rgba(0, 0, 0, 0)" || image !== "none") paint += colour + image.slice(0, 60);
      behind.set(el, { paint, fading });
    }
    return behind.get(el);
  };
  return (el) => {
    if (el instanceof SVGElement) return;  // axe gives no verdict on a drawing's text
    const text = [...el.childNodes].map((node) => node.nodeType === 3 ? node.data : "").join("");
    if (!(text.trim() || el.matches("input, select, textarea")) || !el.checkVisibility()) return;
    const { color, fontSize, fontWeight } = getComputedStyle(el);
    const wordy = /[\p{L}\p{N}].*[\p{L}\p{N}]/u.test(text);  // nor on a lone sign or letter
    const large = parseFloat(fontSize) >= (fontWeight >= 700 ? 18.66 : 24);
    return JSON.stringify([el.localName, el.disabled, wordy, color, large, backdrop(el)]);
  };
})()"""

# For the other rules: what they read of an element, of its children and of what it is in.
_MARKUP = r"""(() => {
  const words = (el) => el?.textContent.trim().length;
  const read = ({ name, value }) => {
    if (/^(aria-(labelledby|describedby|controls|owns)|headers)$/.test(name)) {
      return [name, value.split(" ").map((id) => words(document.getElementById(id)) > 0)];
    }
    if (/^(aria-(label|valuetext)|alt|title|href|placeholder)$/.test(name)) {
      return [name, Boolean(value.trim())];
    }
    if (/^aria-value/.test(name)) return [name, isNaN(value)];
    const exact = /^(aria-.*|role|type|tabindex|lang|autocomplete|http-equiv|disabled)$/;
    return (exact.test(name) || value.includes("!important")) && [name, value];
  };
  const part = (el) => [el.localName, el.role, el.ariaHidden, el.tabIndex].join();
  const ink = (el) => {
    const { color, backgroundColor, textDecorationLine, fontWeight } = getComputedStyle(el);
    return [color, backgroundColor, textDecorationLine, fontWeight];
  };
  const PLAIN = "div, p, span, b, i, em, strong, small, code, pre, svg *, mjx-container *";
  return (el) => {
    const attributes = [...el.attributes].map(read).filter(Boolean);
    const scrolls = /auto|scroll/.test(getComputedStyle(el).overflow) &&
      (el.scrollWidth > el.clientWidth || el.scrollHeight > el.clientHeight);
    if (!attributes.length && !scrolls && el.matches(PLAIN)) return;  // no rule applies
    const around = [el.parentElement?.localName];
    for (let up = el.parentElement; up; up = up.parentElement) {
      if (up.role || up.ariaHidden || up.tabIndex >= 0) around.push(part(up));
    }
    const inside = (selector) => [...new Set([...el.querySelectorAll(selector)].map(part))];
    const line = el.closest("p, li, td, th, dd, div") ?? el;
    return JSON.stringify([
      [el.localName, attributes, around, el.checkVisibility(), words(el) > 0, el.labels?.length],
      el.matches("ul, ol, dl, [role]") && inside(":scope > *"),
      scrolls && inside("a, button, input, [tabindex]"),
      el.matches("a") && [ink(el), ink(line), words(line) > 2 * words(el)],
    ]);
  };
})()"""

_SORTS = """(sortOf) => {
  window.t2lSorts = new Map();
  for (const el of document.querySelectorAll("*")) {
    const sort = sortOf(el);
    if (sort && !t2lSorts.has(sort)) t2lSorts.set(sort, el);
  }
  return JSON.stringify([...t2lSorts.keys()]);
}"""

# axe measures the whole page, whatever it is asked about, so the parts with no sample step aside.
_AXE = """async ([places, onlySamples, options]) => {
  const all = [...t2lSorts.values()], samples = places.map((place) => all[place]);
  const needed = new Set();
  for (let el of samples) for (; el; el = el.parentElement) needed.add(el);
  const parts = "section > :not(section), .bd-sidebar-primary li, svg > :not(title)";
  const aside = [...document.querySelectorAll(parts)]
    .filter((part) => !needed.has(part))
    .map((part) => [part, document.createComment("")]);
  for (const [part, mark] of aside) part.replaceWith(mark);
  const { violations } = await axe.run(onlySamples ? samples : document, options);
  for (const [part, mark] of aside) mark.replaceWith(part);
  return violations;
}"""


def layout_faults(page: Page) -> list[str]:
    """Sideways scroll, a spoilt figure or label, a squeezed table, and broken maths."""
    return list(page.evaluate(_LAYOUT))


def _violations(
    page: Page, sort_of: str, passed: set[str], only_samples: bool, **options: Any
) -> list[str]:
    """axe-core's serious and critical findings, in sorts of element that are not in `passed`."""
    sorts = json.loads(page.evaluate(f"({_SORTS})({sort_of})"))
    places = [place for place, sort in enumerate(sorts) if sort not in passed]
    if not places:
        return []
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    options |= {"resultTypes": ["violations"], "preload": False}
    faults = [
        f"{found['id']} ({len(found['nodes'])}): {found['nodes'][0]['html'][:160]}"
        f" {found['nodes'][0]['failureSummary'][:240]}"
        for found in page.evaluate(_AXE, [places, only_samples, options])
        if found["impact"] in ("serious", "critical")
    ]
    if not faults:
        passed.update(sorts)
    return faults


def contrast_faults(page: Page, passed: set[str]) -> list[str]:
    """Text that is too faint. Looks in `passed` are skipped, and those that pass here join it."""
    return _violations(page, _LOOK, passed, only_samples=True, runOnly=["color-contrast"])


def markup_faults(page: Page, passed: set[str] | None = None) -> list[str]:
    """What axe's other rules find. `passed` is as for `contrast_faults`."""
    passed, rules = set() if passed is None else passed, {"color-contrast": {"enabled": False}}
    return _violations(page, _MARKUP, passed, only_samples=False, rules=rules)
