// Controls, each tied to one trait of the figure. Ranges and choices come from the trait.
import { say } from "../../text/js/messages.js";
import { clamp, h } from "./dom.js";
import { axis, colour } from "./labels.js";
import { typedNumber } from "./typed.js";

/** 1, 2, 3, 4, 6, 8, 12, 16, 24, ...: steps that suit a size, from `low` to `high`. */
export function logStops(low, high) {
  const stops = [low, high];
  for (let power = 1; power <= high; power *= 2) stops.push(power, power * 3);
  return [...new Set(stops)].filter((n) => n >= low && n <= high).sort((a, b) => a - b);
}

function nearest(stops, value) {
  const gaps = stops.map((stop) => Math.abs(stop - value));
  return gaps.indexOf(Math.min(...gaps));
}

/**
 * A box for the number `name`, which the up and down arrows change by `step`. It is a text box,
 * since `type="number"` silently drops what it does not know, such as the sign of −76.8.
 * `called` names it in a refusal, as the reader sees it named.
 * For a number that is not a trait, give `limit`, `value`, `refused` and `take(text)`.
 * Any other option is an attribute.
 */
export function numberBox(fig, name, {
  limit = fig.limits[name],
  step = 1,
  value = fig.typed(name) ?? fig.get(name),
  refused = fig.refused(name),
  called = name,
  take = (text) => fig.type(name, text, limit, called),
  ...attributes
} = {}) {
  const { min = -Infinity, max = Infinity } = limit;
  const whole = limit.type === "int";
  const now = typeof value === "number" ? value : typedNumber(String(value));
  const onkeydown = (event) => {
    const by = { ArrowUp: step, ArrowDown: -step }[event.key];
    if (!by || event.isComposing) return;
    event.preventDefault();
    const next = Number.isFinite(now) ? now + by : 0;
    take(String(clamp(whole ? Math.round(next) : Number(next.toPrecision(15)), min, max)));
    fig.settle();
  };
  return h("input", {
    type: "text",
    role: "spinbutton",
    name,
    value,
    // A phone's number pads have no minus.
    inputmode: min < 0 ? "text" : whole ? "numeric" : "decimal",
    autocomplete: "off",
    spellcheck: "false",
    "aria-valuemin": limit.min,
    "aria-valuemax": limit.max,
    "aria-valuenow": Number.isFinite(now) && now,
    "aria-invalid": String(refused),
    oninput: ({ target }) => take(target.value),
    onchange: fig.settle,
    onkeydown,
    ...attributes,
  });
}

/**
 * A slider with a number box. Options: `label` (what the number means), `symbol` (shown before it;
 * the trait's name by default), `stops` (the slider's values) or `step`, and `max` (a limit that
 * depends on other state). A wide integer range gets log steps.
 */
export function slider(fig, name, { label = "", symbol = name, stops, step, max } = {}) {
  const limit = { ...fig.limits[name], ...(max === undefined ? {} : { max }) };
  const value = fig.get(name);
  const whole = limit.type === "int";
  if (!stops && !step && whole && limit.max - limit.min > 64 && limit.min > 0) {
    stops = logStops(limit.min, limit.max);
  }
  const span = stops
    ? { min: 0, max: stops.length - 1, step: 1, value: nearest(stops, value) }
    : { min: limit.min, max: limit.max, step: step ?? (whole ? 1 : 0.01), value };
  const spoken = `${symbol} ${label}`.trim();
  return h(
    "div",
    { class: "t2l-slider", style: `--t2l-accent:${colour(symbol)}` },
    h("span", { class: "t2l-label" }, symbol && axis(symbol), " ", label),
    h("input", {
      type: "range",
      ...span,
      "data-slider": name,
      "aria-label": say("{name}, slider", { name: spoken }),
      "aria-valuetext": value,
      oninput: ({ target }) => fig.slide({ [name]: stops ? stops[target.value] : +target.value }),
      onchange: fig.settle,
    }),
    numberBox(fig, name, { limit, step, called: symbol || `“${label}”`, "aria-label": spoken }),
  );
}

export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

function group(label, ...inside) {
  const title = label && h("span", { class: "t2l-label" }, label);
  return h("div", { class: "t2l-group", role: "group", "aria-label": label }, title, inside);
}

const allOf = (fig, name) => fig.limits[name].values.map((value) => [value, value]);

/** A row of buttons, one of which is on. `options` is `[[value, text], ...]`. */
export function choice(fig, name, { label = "", options = allOf(fig, name) } = {}) {
  const one = ([value, text]) =>
    button(text, () => fig.set({ [name]: value }), {
      "data-choice": `${name}=${value}`,
      "aria-pressed": String(fig.get(name) === value),
    });
  return group(label, options.map(one));
}

/** A drop-down list, for many options. `pick(value)` replaces the plain setting of the trait. */
export function menu(fig, name, { label, options = allOf(fig, name), pick } = {}) {
  const onchange = ({ target }) => {
    const [value] = options[target.selectedIndex];
    if (pick) pick(value);
    else fig.set({ [name]: value });
  };
  const list = options.map(([value, text]) => h("option", { value }, text));
  const select = h("select", { name, value: fig.get(name), onchange }, list);
  return h("label", { class: "t2l-group" }, h("span", { class: "t2l-label" }, label), select);
}

export function toggle(fig, name, { label }) {
  const onchange = ({ target }) => fig.set({ [name]: target.checked });
  const box = h("input", { type: "checkbox", name, checked: fig.get(name), onchange });
  return h("label", { class: "t2l-group" }, box, label);
}

export function textBox(fig, name, { label, rows = 2, placeholder } = {}) {
  const oninput = ({ target }) => fig.set({ [name]: target.value });
  const value = fig.get(name);
  const box = h("textarea", { name, rows, placeholder, spellcheck: "false", value, oninput });
  return h("label", { class: "t2l-wide" }, h("span", { class: "t2l-label" }, label), box);
}

/** Back, Play and Next buttons for a trait that runs from 0 to `last`, with a `counter` from 1. */
export function stepper(
  fig,
  name,
  { last = fig.limits[name].max, pause = 1100, counter = true } = {},
) {
  const go = (step) => fig.set({ [name]: clamp(step, 0, last) });
  const stop = () => {
    clearInterval(fig.local.playing);
    fig.remember({ playing: undefined });
  };
  const tick = () => {
    go(fig.get(name) + 1);
    if (fig.get(name) >= last) stop();
  };
  const play = () => {
    if (fig.get(name) >= last) go(0);
    fig.remember({ playing: setInterval(tick, pause) });
  };
  const move = (label, by) =>
    button(label, () => {
      stop();
      go(Math.min(fig.get(name), last) + by);
    }, { "data-step": by });
  const middle = fig.local.playing ? button(say("Pause"), stop) : button(say("Play"), play);
  const place = say("Step {step} of {steps}", {
    step: Math.min(fig.get(name), last) + 1,
    steps: last + 1,
  });
  return group(
    "",
    move(say("Back"), -1),
    middle,
    move(say("Next"), 1),
    counter && h("span", {}, place),
  );
}
