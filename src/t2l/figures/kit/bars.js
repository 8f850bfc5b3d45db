import { h } from "./dom.js";
import { colour } from "./labels.js";

/** One horizontal bar, filled to `fraction` of its track. */
export function bar(fraction, hue) {
  // The fill changes often, so its style is one that the browser reads quickly.
  const style = `width:${(100 * Math.min(fraction, 1)).toFixed(2)}%`;
  const fill = h("i", fraction > 0 ? { style, class: "t2l-filled" } : { style: "width:0" });
  const track = { class: "t2l-bar", style: `color:${colour(hue)}`, "aria-hidden": "true" };
  return h("span", track, fill);
}

/** Labelled bars on one linear scale. An item is `{label, value, text, hue}`. */
export function bars(items, { max = Math.max(...items.map(({ value }) => Number(value))) } = {}) {
  const row = ({ label, value, text, hue = "blue" }) => [
    h("span", { class: "t2l-bar-label" }, label),
    bar(Number(value) / max, hue),
    h("span", { class: "t2l-bar-value" }, text),
  ];
  return h("div", { class: "t2l-bars" }, items.map(row));
}
