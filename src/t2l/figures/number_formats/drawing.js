import { bar } from "../kit/bars.js";
import { slider, toggle } from "../kit/controls.js";
import { clamp, drawing, h, range, s } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { exact, percent, rounded } from "../../text/js/units.js";
import { amount, colour, note, tint, verdict } from "../kit/labels.js";
import { gap, largest, softmaxSteps, store } from "./rounding.js";

const TOLERANCE = 0.05; // of each probability
const NEGLIGIBLE = 0.001; // a smaller probability is allowed the error of this one
const PER_DECADE = 20;
const FATES = {
  right: { hue: "blue", fill: tint("blue", 22), key: `right, to within ${100 * TOLERANCE}%` },
  wrong: { hue: "orange", fill: tint("orange", 62), key: "wrong, with no warning" },
  nan: { hue: "red", fill: colour("red"), key: "nan" },
};

// The axis of the best logit, in decades: linear from −1 to 1, and logarithmic beyond.
const CORE = 0.2;
const warp = (x) => Math.abs(x) < 1 ? x * CORE : Math.sign(x) * (CORE + Math.log10(Math.abs(x)));
const unwarp = (u) => Math.abs(u) < CORE ? u / CORE : Math.sign(u) * 10 ** (Math.abs(u) - CORE);

function stops(fig) {
  const { min, max } = fig.limits.best;
  const [first, last] = [min, max].map((end) => Math.round(warp(end) * PER_DECADE));
  return range(last - first + 1).map((i) => +unwarp((first + i) / PER_DECADE).toPrecision(2));
}

const inFull = (x) => Number.isSafeInteger(x) ? exact(x) : rounded(x);
const logit = (x) =>
  Number.isFinite(x) ? x.toFixed(Math.abs(x) < 1e5 ? 2 : 1).replace("-", "−") : rounded(x);

/** The softmax in one format, with how it ends. */
function run(fig, format, best) {
  const { offsets, stable } = fig.state();
  const logits = offsets.map((offset) => best + offset);
  const truth = softmaxSteps(offsets, true, Number).probabilities;
  const steps = softmaxSteps(logits, stable, (x) => store(format, x));
  const off = (p, i) => Math.abs(p - truth[i]) / Math.max(truth[i], NEGLIGIBLE);
  const error = Math.max(...steps.probabilities.map(off));
  const fate = Number.isNaN(error) ? "nan" : error > TOLERANCE ? "wrong" : "right";
  return { format, logits, truth, fate, ...steps };
}

function cause({ format, stored, terms, total, fate }) {
  const limit = inFull(largest(format));
  if (fate === "right") return "is right";
  if (!stored.every(Number.isFinite)) return `cannot even store a logit above ${limit}`;
  if (terms.includes(Infinity)) return `overflows, since it ends at ${limit}`;
  if (total === Infinity) return "overflows in the sum, and divides by inf";
  if (total === 0) return "underflows to 0 / 0";
  const step = Math.max(...stored.map((z) => gap(format, z)));
  if (step < TOLERANCE / 2) return "is losing its smallest terms to underflow";
  return `has rounded the logits to steps of ${inFull(step)}`;
}

/** One strip for each format, coloured by how the softmax ends at every height of the logits. */
function map(fig) {
  const { formats } = fig.constants;
  const all = stops(fig);
  const [left, right, top, row] = [42, fig.width - 6, 12, 24];
  const bottom = top + formats.length * row;
  const column = (right - left) / all.length;
  const X = (x) => left + ((warp(x) - warp(all[0])) * PER_DECADE + 0.5) * column;
  const strip = (format, r) => {
    const fates = all.map((best) => run(fig, format, best).fate);
    const starts = range(all.length).filter((i) => fates[i] !== fates[i - 1]);
    const stretch = (start, n) =>
      s("rect", {
        x: left + start * column,
        y: top + r * row,
        width: ((starts[n + 1] ?? all.length) - start) * column,
        height: row - 5,
        style: `fill:${FATES[fates[start]].fill}`,
      });
    const name = s("text", { x: 0, y: top + r * row + 14, "font-weight": 700 }, format.name);
    return s("g", { "shape-rendering": "crispEdges" }, name, starts.map(stretch));
  };
  const marks = fig.width < 520 ? [-100, 0, 100, 1e4, 1e6] : [-100, -10, 0, 10, 100, 1e3, 1e4, 1e6];
  const tick = (x) => [
    s("line", { x1: X(x), x2: X(x), y1: bottom - 4, y2: bottom + 1, class: "t2l-axis" }),
    s("text", { x: X(x), y: bottom + 9, class: "t2l-tick t2l-centred" }, [
      x === 1e6 ? "million" : exact(x).replace("-", "−"),
    ]),
  ];
  const follow = (event) => {
    if (event.buttons !== 1) return;
    const at = event.clientX - event.currentTarget.getBoundingClientRect().left - left;
    fig.slide({ best: all[clamp(Math.floor(at / column), 0, all.length - 1)] });
  };
  const cursor = `M${X(fig.get("best")) - 5},1h10l-5,8zm5,6V${bottom - 3}`;
  return drawing(
    fig.width,
    bottom + 20,
    "For each format, the heights of the logits at which the softmax is right, wrong or nan.",
    { class: "t2l-map", onpointerdown: follow, onpointermove: follow, onpointerup: fig.settle },
    s("g", {}, formats.map(strip)),
    s("g", {}, marks.map(tick)),
    s("path", { d: cursor, class: "t2l-cursor" }),
  );
}

/** The numbers that the format has near the logits, and the one to which each logit is rounded. */
function ruler({ format, logits, stored }, width) {
  const [low, high] = [Math.min(...logits) - 0.6, Math.max(...logits) + 0.6];
  const X = (x) => clamp((x - low) / (high - low) * width, -20, width + 20);
  const ticks = new Set(range(width).map((px) => store(format, low + px / width * (high - low))));
  const comb = [...ticks].map((x) => `M${X(x).toFixed(1)},20v9`).join("");
  const fall = (x, i) => [
    s("line", { x1: X(x), y1: 5, x2: X(stored[i]), y2: 20, stroke: colour("V") }),
    s("circle", { cx: X(x), cy: 5, r: 3.5, fill: colour("V") }),
  ];
  return drawing(
    width,
    30,
    `The numbers of ${format.name} near the logits, and where each logit is rounded to.`,
    {},
    s("path", { d: `${comb}M0,29H${width}`, class: "t2l-axis", opacity: 0.7 }),
    logits.map(fall),
  );
}

function panel(fig, result, width) {
  const { format: { name }, stored, terms, probabilities, truth, fate } = result;
  const row = (word, i) => [
    h("span", { class: "t2l-word" }, word),
    amount(`${name}-stored${i}`, stored[i], logit),
    amount(`${name}-exp${i}`, terms[i], rounded),
    h("span", { class: "t2l-chance" }, [
      amount(`${name}-p${i}`, probabilities[i], (p) => Number.isNaN(p) ? "nan" : percent(p)),
      bar(probabilities[i], FATES[fate].hue),
      h("i", { class: "t2l-truth", style: `left:${100 * truth[i]}%` }),
    ]),
  ];
  const titles = ["", "stored", "exp", "probability"];
  return h("div", { "data-format": name, "data-fate": fate }, [
    h("strong", {}, name, " ", h("span", { style: `color:${colour(FATES[fate].hue)}` }, fate)),
    ruler(result, width),
    h("div", { class: "t2l-steps" }, [
      titles.map((title) => h("span", { class: "t2l-label" }, title)),
      fig.get("words").map(row),
    ]),
  ]);
}

const controls = (fig) => [
  slider(fig, "best", { symbol: "", label: "the best logit", stops: stops(fig) }),
  toggle(fig, "stable", { label: "Subtract the maximum first" }),
];

function draw(fig) {
  const results = fig.constants.formats.map((format) => run(fig, format, fig.get("best")));
  const across = fig.width >= 660 ? results.length : 1;
  const width = Math.floor((fig.width - 18 * (across - 1)) / across);
  const key = ({ fill, key }) => h("span", {}, h("i", { style: `background:${fill}` }), key);
  const allRight = results.every(({ fate }) => fate === "right");
  const sentence = (result) => [h("b", {}, result.format.name), ` ${cause(result)}. `];
  return [
    h("div", { class: "t2l-label t2l-key" }, Object.values(FATES).map(key)),
    map(fig),
    h("div", { class: "t2l-label t2l-x-label" }, "the best logit (log scale)"),
    verdict(allRight ? "All three formats get this softmax right." : results.map(sentence)),
    h(
      "div",
      { class: "t2l-panels", style: `grid-template-columns:repeat(${across}, ${width}px)` },
      results.map((result) => panel(fig, result, width)),
    ),
    note(
      "Each ruler marks the numbers that the format has, and a logit (a dot) falls to the nearest. ",
      "The line across a bar is the true probability, which is the same at every height.",
    ),
  ];
}

export default figure({ controls, draw });
