// What a pass holds in memory beside what the device has, and the sizes of batch that fit.
import { segment, spans, swatch } from "./shares.js";
import { chart } from "../kit/chart.js";
import { logStops } from "../kit/controls.js";
import { drawing, h, s } from "../kit/dom.js";
import { bytes, exact } from "../../text/js/units.js";
import { amount, axis, note } from "../kit/labels.js";
import { passBytes } from "../../ledger/js/costs.js";

const HELD = [
  { key: "weights_bytes", title: "Weights", hue: "grey" },
  { key: "kv_cache_bytes", title: "KV cache", hue: "Nkv" },
  { key: "logits_bytes", title: "Logits", hue: "V" },
  { key: "scores_bytes", title: "Scores", hue: "S" },
];
const [BAR, TOP] = [22, 18];

/** Whether the pass fits, and how far B or S could go. */
export function fitSentence(spec, { ledger, fit, name }) {
  const { P, context } = ledger.sizes;
  const needs = [
    h("b", {}, ledger.architecture.title),
    " needs about ",
    amount(name("needed_bytes"), fit.needed_bytes, bytes, "bytes"),
    ` of ${bytes(fit.memory_bytes)}: `,
    h("b", {}, fit.fits ? "it fits. " : "it does not fit. "),
  ];
  if (ledger.weights_bytes > fit.memory_bytes) return [needs, "The weights alone are too large."];
  const largest = (letter, other) => [
    ["Largest ", axis(letter), " at this ", axis(other), ": "],
    amount(name(`largest_${letter}`), fit[`largest_${letter}`], (n) => {
      if (n === BigInt(spec.limits.size)) return "no limit";
      return n ? exact(n) : "none";
    }),
  ];
  let edge = "";
  if (P && fit.largest_S === P) edge = ", the end of its position table";
  if (!P && fit.largest_S > context) edge = `, though it declares ${exact(context)} positions`;
  return [needs, h("br"), largest("B", "S"), ". ", largest("S", "B"), `${edge}.`];
}

function memoryBar({ ledger, fit }, width, scale) {
  const places = spans(HELD.map(({ key }) => ledger[key]), scale);
  const pieces = HELD.map((part, i) => segment(part, places[i], TOP, bytes(ledger[part.key])));
  const x = Math.max(1, Number(fit.memory_bytes) * scale);
  const caption = { x: x + (x > width / 2 ? -5 : 5), y: 12, class: "t2l-tick" };
  const alt = `${bytes(fit.needed_bytes)} needed, beside the device's ${bytes(fit.memory_bytes)}.`;
  return h("div", {}, [
    h("div", { class: "t2l-label" }, h("b", {}, ledger.architecture.title)),
    drawing(width, TOP + BAR + 5, alt, {}, [
      s("rect", { y: TOP, width: x, height: BAR, style: "fill:var(--t2l-wash)" }),
      pieces,
      s("line", { x1: x, x2: x, y1: 2, y2: TOP + BAR + 5, class: "t2l-rule" }),
      s(
        "text",
        { ...caption, "text-anchor": x > width / 2 ? "end" : "start" },
        `the device: ${bytes(fit.memory_bytes)}`,
      ),
    ]),
  ]);
}

/** The largest B at each S. Every byte beyond the weights belongs to one sequence. */
function frontier(spec, { ledger, fit }, lengths, index) {
  const { P } = ledger.sizes;
  const room = fit.memory_bytes - ledger.weights_bytes;
  const ends = [ledger.sizes.S, P].map(Number).filter(Boolean);
  const points = [...new Set([...lengths, ...ends])].filter((S) => !P || S <= P)
    .sort((a, b) => a - b)
    .map((S) => [S, Number(room / passBytes(spec, { ...ledger.sizes, B: 1n, S: BigInt(S) }))])
    .filter(([, B]) => B >= 1);
  const band = points.map(([S, B]) => [S, 1, B]);
  const [hue, style] = index ? ["red", "dashed"] : ["blue", "line"];
  return { name: ledger.architecture.title, points, band, hue, style };
}

function whatFits(fig, answers) {
  const { B, S } = fig.state();
  const lengths = logStops(Math.min(S, 16), Math.max(S, 2 ** 20));
  const series = answers.map((answer, i) => frontier(fig.constants.spec, answer, lengths, i))
    .filter(({ points }) => points.length > 0);
  return series.length > 0 && chart(fig, {
    x: { label: "`S`, tokens in each sequence", log: 2 },
    y: { label: "The largest `B` that fits", log: 2, min: 1 },
    label: "The largest B that fits in the device's memory, against S. The shaded batches fit.",
    series,
    marks: [{ x: S, y: B, label: "your batch" }],
    height: 190,
  });
}

export function memory(fig, answers) {
  const sizes = answers.flatMap(({ fit }) => [fit.needed_bytes, fit.memory_bytes]).map(Number);
  const scale = (fig.width - 2) / Math.max(...sizes);
  return [
    answers.map((answer) => memoryBar(answer, fig.width, scale)),
    h("div", { class: "t2l-row t2l-label" }, HELD.map((p) => h("span", {}, swatch(p), p.title))),
    note(answers[0].fit.leaves_out),
    h("div", {}, whatFits(fig, answers)),
  ];
}
