// Text that carries meaning: axes in their colours, and numbers with their exact value on hover.
import { h, s } from "./dom.js";
import { paintCode, paintShapes } from "../../text/js/axes.js";
import { say, toSay } from "../../text/js/messages.js";
import { exact } from "../../text/js/units.js";

/** The CSS colour of an axis ("B") or of a hue ("blue") of the palette. */
export const colour = (name) => `var(--t2l-${name}, var(--t2l-grey))`;

/** A wash of that colour, over which text stays readable up to a strength of about 35. */
export const tint = (name, strength = 18) =>
  `color-mix(in srgb, ${colour(name)} ${Math.round(strength)}%, var(--t2l-paper))`;

const HUES = ["blue", "orange", "green", "pink", "violet", "red", "olive", "grey"];
/** The hue of the nth of several things that are not axes. */
export const hue = (index) => HUES[index % HUES.length];

/** An axis's letter, or other text of that axis, in its colour. */
export const axis = (name, text = name) => h("b", { style: `color:${colour(name)}` }, text);

/** The same inside a drawing. */
export const axisText = (name, attributes, text = name) =>
  s("text", { style: `fill:${colour(name)};font-weight:600`, ...attributes }, text);

/** `shape(["B", "S"])` is [B, S]; `shape(["B", "S"], [2, 3])` is [2, 3], in the same colours. */
export function shape(names, sizes, marked = []) {
  const one = (name, i) => {
    if (!sizes) return name === "BS" ? [axis("B"), axis("S")] : axis(name);
    const style = `color:${colour(name)}`;
    return h("b", { style, "data-tip": name, class: marked[i] && "t2l-touched" }, sizes[i]);
  };
  const inside = names.map((name, i) => [i > 0 && ", ", one(name, i)]);
  return h("span", { class: "t2l-shape" }, "[", inside, "]");
}

/** Prose in which `backticks` mark code, with the axes of shapes and formulas coloured. */
export function prose(text) {
  return text.split("`").map((part, i) =>
    i % 2 ? h("span", { class: "t2l-code" }, paintCode(part, axis)) : paintShapes(part, axis)
  );
}

const IN_UNITS = new Map([
  ["bytes", toSay("{n} bytes")],
  ["FLOPs", toSay("{n} FLOPs")],
  ["parameters", toSay("{n} parameters")],
]);

/** Every digit of `value`, with its unit: one of the IDs above, or a symbol such as "ms". */
function inFull(value, unit) {
  const n = exact(value);
  return IN_UNITS.has(unit) ? say(IN_UNITS.get(unit), { n }) : `${n} ${unit}`.trim();
}

/** A number on show, under a name by which tests find it. An integer's digits appear on hover. */
export function amount(name, value, format = exact, unit = "") {
  const whole = typeof value === "bigint" || Number.isInteger(value);
  const tip = whole && format !== exact ? inFull(value, unit) : undefined;
  const attributes = { "data-number": name, "data-exact": value, "data-tip": tip };
  // A class, since a selector on `data-tip` has the style worked out again for every new value.
  return h("span", { ...attributes, class: tip && "t2l-rounded" }, format(value));
}

/** A row of headline figures: `[[label, node], ...]`. */
export function stats(items) {
  const one = ([label, value]) =>
    h("div", {}, h("div", { class: "t2l-label" }, label), h("strong", {}, value));
  return h("div", { class: "t2l-stats" }, items.map(one));
}

/** One sentence that says what the drawing now shows; screen readers announce its changes. */
export const verdict = (...parts) => h("p", { class: "t2l-verdict", "aria-live": "polite" }, parts);

/** Small print under a drawing. */
export const note = (...parts) => h("p", { class: "t2l-note" }, parts);
