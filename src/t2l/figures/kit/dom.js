// Describing elements, and updating the page to match. Strings always become text, never markup.

const { document } = globalThis;

const absent = (value) => value === undefined || value === null || value === false;

/** What `h` and `s` return. Only what differs from the last description touches the page. */
class Described {
  constructor(space, tag, attributes, children) {
    this.space = space;
    this.tag = tag;
    this.attributes = attributes ?? {};
    this.children = children;
  }
}

/** An HTML element: `h("p", {class: "t2l-note", onclick}, "text", [more])`. */
export const h = (tag, attributes, ...children) =>
  new Described("http://www.w3.org/1999/xhtml", tag, attributes, children);

/** An SVG element. */
export const s = (tag, attributes, ...children) =>
  new Described("http://www.w3.org/2000/svg", tag, attributes, children);

/** A drawing, one unit to a pixel, with its alt text. */
export function drawing(width, height, label, attributes, ...children) {
  const role = attributes?.tabindex === undefined ? "img" : "application";
  const viewBox = `0 0 ${width} ${height}`;
  return s("svg", { width, height, viewBox, role, "aria-label": label, ...attributes }, children);
}

/** Attributes that let the arrow keys drive an element: `move(down, right)`, each -1, 0 or 1. */
export function arrowKeys(move) {
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const onkeydown = (event) => {
    if (!steps[event.key] || event.altKey || event.metaKey) return; // with those, the browser's own
    event.preventDefault();
    move(...steps[event.key]);
  };
  return { tabindex: 0, onkeydown };
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const range = (length) => Array.from({ length }, (_, index) => index);

// `paint(element)` draws on a canvas after each update, and `tipAt` is for tooltip.js.
const NOT_MARKUP = new Set(["value", "checked", "paint", "tipAt"]);

/** Call the latest handler. A browser cancels the event if one returns false, so that is dropped. */
function handle(event) {
  const handler = event.currentTarget.described.attributes[`on${event.type}`];
  handler(event);
}

function assign(element, name, value, old) {
  if (NOT_MARKUP.has(name)) return;
  if (name.startsWith("on")) {
    if (!value || !old) element[name] = value ? handle : null;
  } else if (absent(value)) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}

function update(element, next) {
  const [before, now] = [element.described?.attributes ?? {}, next.attributes];
  for (const name in before) if (!(name in now)) assign(element, name, undefined);
  for (const name in now) {
    if (now[name] !== before[name]) assign(element, name, now[name], before[name]);
  }
  element.described = next;
  patch(element, next.children);
  // The reader changes these two, so they are compared with the element itself.
  if (now.value !== undefined && element.value !== String(now.value)) element.value = now.value;
  if (now.checked !== undefined) element.checked = now.checked;
  now.paint?.(element);
  return element;
}

/** A new element, from its description. */
export const create = (next) => update(document.createElementNS(next.space, next.tag), next);

/** Make `current`, a child of `parent` or else null, show `next`. */
function place(parent, current, next) {
  const isText = !(next instanceof Described);
  const shown = current?.described;
  if (isText && current && !shown) {
    if (current.data !== String(next)) current.data = String(next);
  } else if (!isText && shown?.tag === next.tag && shown.space === next.space) {
    update(current, next);
  } else {
    const fresh = isText ? String(next) : create(next);
    if (current) current.replaceWith(fresh);
    else parent.append(fresh);
  }
}

/** The space between two sentences. A full-width stop brings its own. */
function gapBefore(parent, current) {
  const last = current ? current.previousSibling : parent.lastChild;
  return /[。？！]$/.test(last?.textContent) ? "" : " ";
}

/** Place `children`, in lists to any depth, from `current` on. Returns the first node left over. */
function placeAll(parent, current, children) {
  if (absent(children)) return current;
  if (Array.isArray(children)) {
    for (const child of children) current = placeAll(parent, current, child);
    return current;
  }
  const following = current?.nextSibling;
  place(parent, current, children === " " ? gapBefore(parent, current) : children);
  return following;
}

/** Make `parent` hold `children`, reusing its elements, so that focus stays and transitions run. */
export function patch(parent, children) {
  let spare = placeAll(parent, parent.firstChild, children);
  while (spare) {
    const following = spare.nextSibling;
    spare.remove();
    spare = following;
  }
}
