// What the views are built from: folds, tables, headline numbers and remedies.
import { button } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { amount, note, prose } from "../kit/labels.js";
import { say, sayCount, together } from "../../text/js/messages.js";
import { bytes } from "../../text/js/units.js";

const SIGNS = { fits: "✓", tight: "!", over: "✗" };

export const size = (name, value) => amount(name, value, bytes, "bytes");

const stateOf = (fig) => JSON.stringify(fig.state());

/** What is slow to `make` is made once for each state, and not again when a fold opens. */
export function perState(fig, name, make) {
  const state = stateOf(fig);
  if (fig.local.made?.state !== state) fig.local.made = { state };
  return fig.local.made[name] ??= make();
}

/** A part that unfolds. If `inside` is a function, it is called only while the fold is open. */
export function fold(fig, name, title, inside) {
  const key = `${name}_unfolded`;
  const open = Boolean(fig.local[key]);
  const ontoggle = ({ target }) => target.open !== open && fig.remember({ [key]: target.open });
  return h("details", { class: "t2l-fold", open, ontoggle }, [
    h("summary", {}, title),
    typeof inside === "function" ? open && inside() : inside,
  ]);
}

export const header = (texts) =>
  h("thead", {}, h("tr", {}, texts.map((text) => h("th", {}, text))));

/** The first cell of each of `rows` is its name. */
export function table(columns, rows) {
  const line = ([name, ...cells]) =>
    h("tr", {}, h("th", { scope: "row" }, name), cells.map((cell) => h("td", {}, cell)));
  return h("table", { class: "t2l-numbers" }, header(columns), h("tbody", {}, rows.map(line)));
}

/** A plan's first sentence. `outcome` is "fits", "tight" or "over". */
export const headline = (plan, outcome) =>
  h("p", { class: "t2l-verdict t2l-headline", "data-outcome": outcome, "aria-live": "polite" }, [
    h("i", { "aria-hidden": "true" }, SIGNS[outcome]),
    h("span", {}, plan.verdict[0]),
  ]);

/** Large numbers, each `[label, number, small print]`. One that is false is left out. */
export function keyNumbers(items) {
  const one = ([label, value, more]) =>
    h("div", {}, [
      h("div", { class: "t2l-label" }, label),
      h("strong", {}, value),
      h("div", { class: "t2l-label" }, more),
    ]);
  return h("div", { class: "t2l-key-numbers" }, items.filter(Boolean).map(one));
}

/** A button for each of `ways`, `{label, result, changes}`, and one that takes the last back. */
export function remedies(fig, outcome, ways) {
  // The button that was pressed is gone afterwards, so another takes the focus.
  const change = (target, values, next, before) => {
    const root = target.closest(".t2l-figure");
    fig.set(values);
    fig.remember({ applied: before && { before, after: stateOf(fig) } });
    root.querySelector(next)?.focus({ preventScroll: true });
  };
  const apply = (changes) => ({ target }) => change(target, changes, ".t2l-undo", fig.state());
  const offer = ({ label, result, changes }) =>
    button([h("b", {}, label), " ", h("span", {}, result)], apply(changes), {
      "data-remedy": Object.keys(changes).join(" "),
    });
  const { before, after } = fig.local.applied ?? {};
  const undo = ({ target }) => change(target, before, "[data-remedy]");
  const lead = outcome === "over"
    ? say("Press one to make it fit:")
    : say("Press one to leave more room:");
  return h("div", { class: "t2l-remedies" }, [
    ways.length > 0 && h("div", { class: "t2l-heading" }, lead),
    ways.map(offer),
    after === stateOf(fig) && button(say("Undo"), undo, { class: "t2l-undo" }),
  ]);
}

/** What follows a plan's picture and remedies. `folds` are its tables, and `notes` its sentences. */
export function smallPrint(fig, plan, { folds, notes, caution, command }) {
  const title = sayCount("{n} note on this plan", "{n} notes on this plan", notes.length);
  const list = h("ul", {}, notes.map((text) => h("li", {}, prose(text))));
  const own = fig.get("model") === "custom";
  const lead = own
    ? say("The same answer in a terminal, with your model saved as config.json:")
    : say("The same answer in a terminal:");
  return [
    h("p", { class: "t2l-reasons" }, together(...plan.verdict.slice(1))),
    folds,
    notes.length > 0 && fold(fig, "notes", title, list),
    note(caution && [caution, " "], plan.leaves_out),
    h("div", { class: "t2l-label" }, lead),
    h(
      "p",
      { class: "t2l-code t2l-command" },
      command.map((words, i) => [i > 0 && " ", h("span", {}, words)]),
    ),
  ];
}
