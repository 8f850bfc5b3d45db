import { productPicture, tensorPicture } from "./blocks.js";
import { baseOf, flowOf, TOTALS } from "./steps.js";
import { bar } from "../kit/bars.js";
import { button, logStops, menu, slider } from "../kit/controls.js";
import { figure } from "../kit/figure.js";
import { h, range } from "../kit/dom.js";
import { say, sayCount, toSay } from "../../text/js/messages.js";
import { bytes, count, exact, flops, percent, rounded } from "../../text/js/units.js";
import { amount, axis, note, prose, shape, stats, verdict } from "../kit/labels.js";
import { Refusal } from "../../ledger/js/errors.js";

const MODEL_AXES = ["H", "V", "L", "Nh"];
const AXES = ["B", "S", ...MODEL_AXES];
const HEADLINES = {
  parameters: [toSay("Parameters"), count, "parameters"],
  forward_flops: [toSay("One forward pass"), flops, "FLOPs"],
  weights_bytes: [toSay("The weights take"), bytes, "bytes"],
  logits_bytes: [toSay("The logits take"), bytes, "bytes"],
};

function sizesOf(fig, model) {
  const { sizes } = baseOf(fig.constants.spec, model);
  return Object.fromEntries(MODEL_AXES.map((name) => [name, Number(sizes[name])]));
}

function controls(fig) {
  const { model, B, S, H, Nh } = fig.state();
  const own = sizesOf(fig, model);
  const resized = MODEL_AXES.some((name) => fig.get(name) !== own[name]);
  // The sliders offer only sizes that make whole heads. The number boxes take any.
  const stops = (name, unit = 1) => {
    const { min, max } = fig.limits[name];
    const steps = logStops(Math.ceil(min / unit), Math.floor(max / unit)).map((n) => n * unit);
    const all = new Set([...steps, ...[own[name]].filter((size) => size % unit === 0)]);
    return [...all].sort((a, b) => a - b);
  };
  const divisors = range(fig.limits.Nh.max + 1).filter((n) => H % n === 0);
  const pick = (name) => {
    if (name !== model || resized) fig.set({ model: name, ...sizesOf(fig, name) });
  };
  const options = fig.constants.spec.presets.map(({ name, title }) => [name, say(title)]);
  const toyBatch = button(say("Use its batch: B = 2, S = 3"), () => fig.set({ B: 2, S: 3 }));
  return [
    h(
      "div",
      { class: "t2l-row" },
      menu(fig, "model", { label: say("Start from"), options, pick }),
      [
        resized && button(say("Restore its sizes"), () => pick(model)),
        model === "toy" && (B !== 2 || S !== 3) && toyBatch,
      ],
    ),
    slider(fig, "B", { label: say("sequences") }),
    slider(fig, "S", { label: say("tokens in each") }),
    slider(fig, "H", { label: say("features per token"), stops: stops("H", Nh) }),
    slider(fig, "V", { label: say("vocabulary"), stops: stops("V") }),
    slider(fig, "L", { label: say("layers"), stops: stops("L") }),
    slider(fig, "Nh", { label: say("heads"), stops: divisors }),
  ];
}

/** "×2" or "÷3": by how much a number has just changed. */
function factor(now, before) {
  const ratio = Number(now) / Number(before);
  const size = rounded(Math.max(ratio, 1 / ratio));
  if (size === "1") return ratio > 1 ? "+<1%" : "−<1%";
  return `${ratio > 1 ? "×" : "÷"}${size}`;
}

const chip = (now, before) =>
  now !== before && h("span", { class: "t2l-chip" }, factor(now, before));

/** Why the parameters depend on S, for as long as they do or have just done. */
function longerTable({ model, base, ledger }, before) {
  const [own, { P, H, S }] = [base.sizes.P, ledger.sizes];
  const shrunk = before.model === model && before.ledger.sizes.P > own;
  if (P === own && !shrunk) return undefined;
  const slots = {
    model: base.title,
    S: axis("S"),
    positions: exact(own),
    tokens: exact(S),
    added: amount("added_parameters", (P - own) * H, count, "parameters"),
  };
  const sentences = [
    h("b", {}, say("Why the parameters follow {S} here.", slots)),
    say(
      "{model} has a position table, with a row of parameters for each of {positions} positions.",
      slots,
    ),
    P === own ? say("The table is back at that length.") : say(
      "The real model refuses {tokens} tokens. " +
        "The figure lengthens the table, which adds {added} parameters.",
      slots,
    ),
    say("Up to {S} = {positions} they do not change.", slots),
  ];
  return h("span", { class: "t2l-reason" }, sentences.map((sentence) => [sentence, " "]));
}

// What a change did to each total: said if it moved, and said if it did not.
const EFFECTS = {
  parameters: [toSay("parameters {factor}"), toSay("parameters unchanged")],
  forward_flops: [toSay("FLOPs {factor}"), toSay("FLOPs unchanged")],
  logits_bytes: [toSay("logits {factor}"), toSay("logits unchanged")],
};

function summary(fig, touched, now, before) {
  const moved = AXES.filter((name) => touched.has(name));
  if (moved.length !== 1) {
    const share = percent(Number(now.row.lm_head.flops) / Number(now.forward_flops));
    return say("The last product is {share} of the FLOPs. Change a size to see what it touches.", {
      share,
    });
  }
  const [name] = moved;
  const effect = (key) => {
    const [changed, same] = EFFECTS[key];
    return now[key] === before[key]
      ? say(same)
      : say(changed, { factor: factor(now[key], before[key]) });
  };
  return say("{axis} from {before} to {now}: {parameters}, {flops}, {logits}.", {
    axis: axis(name),
    before: exact(fig.before[name]),
    now: exact(fig.get(name)),
    parameters: effect("parameters"),
    flops: effect("forward_flops"),
    logits: effect("logits_bytes"),
  });
}

function heading(title, shapes, touched) {
  const moved = (name) => touched.has(name);
  const sized = ({ axes, sizes }) =>
    shape(axes.map((name) => name === "BS" ? "S" : name), sizes, axes.map(moved));
  const line = (draw) => h("div", {}, shapes.map((one, i) => [i > 0 && " × ", draw(one)]));
  return h("div", { class: "t2l-name" }, h("strong", {}, title), [
    line(({ axes }) => shape(axes)),
    line(sized),
  ]);
}

function stepRow(view, step, before, most) {
  const meter = (key, format, unit) =>
    h("div", { class: "t2l-meter" }, [
      h(
        "div",
        {},
        amount(`${step.name}_${key}`, step[key], format, unit),
        " ",
        chip(step[key], before[key]),
      ),
      bar(Number(step[key]) / most[key], step.name === "logits" ? "V" : "grey"),
    ]);
  return h("div", { class: "t2l-step", "data-step": step.name }, [
    heading(step.title, [step.shape], view.touched),
    tensorPicture(view, step.shape.axes),
    meter("flops", flops, "FLOPs"),
    meter("bytes", bytes, "bytes"),
  ]);
}

function productRow(view, width) {
  const { B, S, H, V } = view.sizes;
  const operands = [{ axes: ["BS", "H"], sizes: [B * S, H] }, { axes: ["H", "V"], sizes: [H, V] }];
  return h("div", { class: "t2l-step t2l-product" }, [
    heading(say("The last product"), operands, view.touched),
    productPicture(view, width),
  ]);
}

/** The flow before the latest change. If that state made no sense, nothing has changed. */
function earlier(fig, now) {
  // A whole drag starts from one state, so its flow is worked out once.
  if (fig.local.earlier?.state !== fig.before) {
    try {
      fig.local.earlier = { state: fig.before, flow: flowOf(fig.constants.spec, fig.before) };
    } catch (error) {
      if (error instanceof Refusal) return now;
      throw error;
    }
  }
  return fig.local.earlier.flow;
}

function draw(fig) {
  const now = flowOf(fig.constants.spec, fig.state());
  const before = earlier(fig, now);
  const names = [...AXES, "Dh"];
  const sizes = Object.fromEntries(names.map((name) => [name, Number(now.ledger.sizes[name])]));
  const touched = new Set(names.filter((n) => now.ledger.sizes[n] !== before.ledger.sizes[n]));
  if (touched.has("B") || touched.has("S")) touched.add("BS");
  const stacked = fig.width < 620;
  const inner = fig.width - 14; // the rail down the left
  const view = { sizes, touched, room: stacked ? inner : inner - 176 - 2 * 128 };
  const largest = (key) => Math.max(...now.steps.map((step) => Number(step[key])));
  const most = { flops: largest("flops"), bytes: largest("bytes") };
  const [ids, embeddings, heads, scores, hidden, logits] = now.steps.map((step, i) =>
    stepRow(view, step, before.steps[i], most)
  );
  const headline = (key) => {
    const [label, format, unit] = HEADLINES[key];
    const value = now.ledger[key];
    return [say(label), [amount(key, value, format, unit), " ", chip(value, before.ledger[key])]];
  };
  const columns = [say("Tensor"), "", say("Work to get here"), say("Its size")];
  const repeat = h(
    "div",
    { class: "t2l-repeat" },
    sayCount("Once, in the {L} = {n} layer", "Again in each of {L} = {n} layers", sizes.L, {
      L: axis("L"),
    }),
  );
  return [
    stats(TOTALS.map(headline)),
    verdict(summary(fig, touched, now.ledger, before.ledger), longerTable(now, before)),
    h("div", { class: `t2l-flow ${stacked ? "t2l-stacked" : ""}` }, [
      h("div", { class: "t2l-step t2l-columns" }, columns.map((text) => h("div", {}, text))),
      h("div", { class: "t2l-rail" }, [
        ids,
        embeddings,
        h("div", { class: "t2l-layers" }, repeat, heads, scores, hidden),
        productRow(view, stacked ? inner : inner - 176),
        logits,
      ]),
    ]),
    note(
      prose(say(
        "Bars are to scale; the blocks' edges are compressed to fit. Work covers all `L` layers. " +
          "Sizes are of one tensor, at 2 bytes a number and 8 an ID. " +
          "Point at a number for every digit.",
      )),
      now.ledger.notes.map((text) => ` ${text}`),
    ),
  ];
}

export default figure({ controls, draw });
