import { button, slider } from "../kit/controls.js";
import { drawing, h, range, s } from "../kit/dom.js";
import { preset, resize } from "../../ledger/js/architecture.js";
import { figure } from "../kit/figure.js";
import { count, exact, flops, rounded } from "../../text/js/units.js";
import { amount, axis, axisText, colour, note, prose, tint, verdict } from "../kit/labels.js";
import { cost } from "../../ledger/js/costs.js";

const PARTS = [
  { name: "attention", hue: "Nh", stages: ["attention"] },
  { name: "MLP", hue: "F", stages: ["mlp"] },
  { name: "embedding and LM head", hue: "V", stages: ["embedding", "logits"] },
];
const [BACK, RISE] = [0.4, 0.22]; // where a floor's far edge lies, as shares of its width

const sumOf = (ledger, stages, key) =>
  stages.reduce((sum, stage) => sum + ledger.stages[stage][key], 0n);
const inLayers = (ledger, key) => sumOf(ledger, ["attention", "mlp"], key);

function controls(fig) {
  const { L, H } = preset(fig.constants.spec, "gpt2").sizes;
  const jump = (label, deeper, wider) =>
    button(label, () => fig.set({ L: Number(L) * deeper, H: Number(H) * wider }));
  return [
    slider(fig, "L", { label: "depth: layers" }),
    slider(fig, "H", { label: "width: features" }),
    slider(fig, "S", { label: "tokens" }),
    h("div", { class: "t2l-group" }, [
      jump("As GPT-2", 1, 1),
      jump("Twice as deep", 2, 1),
      jump("Twice as wide", 1, 2),
      jump("Tall and thin", 4, 0.5),
    ]),
  ];
}

/** L square floors of side H, seen from the front right, with the near left corner at x, ground. */
function building({ name, L, H }, x, ground, { perFeature, perLayer }) {
  const [side, tall] = [H * perFeature, L * perLayer];
  const [dx, dy, right, top] = [BACK * side, RISE * side, x + side, ground - tall];
  const face = (d, strength) => s("path", { d: `${d}z`, style: `fill:${tint("H", strength)}` });
  const floors = range(L).map((i) => `M${x},${ground - i * perLayer}h${side}l${dx},${-dy}`);
  const rule = (hue, d) => s("path", { d, style: `stroke:${colour(hue)};stroke-width:2.5` });
  const centred = (y) => ({ x: x + side / 2, y, "text-anchor": "middle" });
  return s(
    "g",
    { class: "t2l-building" },
    face(`M${x},${ground}h${side}V${top}H${x}`, 22),
    face(`M${right},${ground}l${dx},${-dy}v${-tall}L${right},${top}`, 40),
    face(`M${x},${top}h${side}l${dx},${-dy}h${-side}`, 10),
    s("path", { d: floors.join(""), style: `stroke-width:${Math.min(1, perLayer / 4)}` }),
    rule("L", `M${x - 4},${ground}V${top}`),
    rule("H", `M${x},${ground + 4}H${right}`),
    axisText("L", { x: x - 9, y: ground - tall / 2 + 4, "text-anchor": "end" }),
    s("text", { ...centred(ground + 22), "font-weight": 700 }, name),
    axisText("L", centred(ground + 39), `L = ${L}`),
    axisText("H", centred(ground + 56), `H = ${exact(H)}`),
  );
}

/** Both buildings on one scale, which shrinks only when they would no longer fit. */
function skyline(width, models) {
  const [ground, margin, gap] = [width < 520 ? 190 : 230, 40, 64];
  const features = models.reduce((sum, { H }) => sum + H, 0);
  const most = (key) => Math.max(...models.map((model) => model[key]));
  const across = (width - margin - gap - 24) / (1 + BACK);
  const perFeature = Math.min(0.13, across / Math.max(features, 3 * models[0].H), 280 / most("H"));
  const headroom = ground - 4 - RISE * most("H") * perFeature;
  const scale = { perFeature, perLayer: Math.min(ground / 30, headroom / most("L")) };
  const spans = models.map(({ H }) => H * perFeature * (1 + BACK));
  const left = Math.max(margin, (width - spans[0] - gap - spans[1]) / 2);
  const described = models.map(({ name, L, H }) => `${name}: ${L} floors of side ${H}.`);
  return drawing(
    width,
    ground + 62,
    described.join(" "),
    {},
    models.map((model, i) => building(model, left + i * (spans[0] + gap), ground, scale)),
  );
}

/** One bar for each model, split into the parts. */
function comparison(models, title, key, format) {
  const totals = models.map(({ ledger }) => sumOf(ledger, Object.keys(ledger.stages), key));
  const most = Math.max(...totals.map(Number));
  const row = ({ name, ledger }, i) => {
    const piece = (part) => {
      const value = sumOf(ledger, part.stages, key);
      const style = `width:${100 * Number(value) / most}%;background:${colour(part.hue)}`;
      return h("i", { style, "data-tip": `${part.name}: ${format(value)}` });
    };
    return [
      h("span", { class: "t2l-bar-label" }, name),
      h("span", { class: "t2l-bar" }, PARTS.map(piece)),
      h("span", { class: "t2l-bar-value" }, amount(`${name} ${key}`, totals[i], format)),
    ];
  };
  return [h("strong", {}, title), models.map(row)];
}

function summary([base, yours]) {
  const times = (name, ratio) => h("b", {}, "×", amount(name, ratio, rounded));
  const growth = (key) => Number(inLayers(yours.ledger, key)) / Number(inLayers(base.ledger, key));
  return verdict(
    [axis("L"), ` ×${rounded(yours.L / base.L)} and `, axis("H"), ` ×${rounded(yours.H / base.H)}`],
    [": in the layers, parameters ", times("parameters ratio", growth("parameters"))],
    [" and FLOPs ", times("flops ratio", growth("flops")), ". "],
    prose("Both go about as `L·H²`."),
  );
}

function draw(fig) {
  const { spec } = fig.constants;
  const { L, H, S } = fig.state();
  const gpt2 = preset(spec, "gpt2");
  // The number of heads changes neither count, and a single head divides any H.
  const models = [["GPT-2", gpt2], ["Yours", resize(spec, gpt2, { L, H, Nh: 1 })]].map((
    [name, model],
  ) => ({
    name,
    L: Number(model.sizes.L),
    H: Number(model.sizes.H),
    ledger: cost(spec, model, { S }),
  }));
  const key = ({ name, hue }) => h("span", {}, h("i", { style: `color:${colour(hue)}` }), name);
  return [
    skyline(fig.width, models),
    summary(models),
    h("div", { class: "t2l-bars" }, [
      comparison(models, "Parameters", "parameters", count),
      comparison(models, "FLOPs of one pass", "flops", flops),
    ]),
    h("div", { class: "t2l-legend t2l-label" }, PARTS.map(key)),
    note(prose("A floor is `H` by `H`, so a building's volume stands for its layers' parameters.")),
  ];
}

export default figure({ controls, draw });
