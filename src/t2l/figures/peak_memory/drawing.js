import { sizeSliders, valueOf } from "../kit/head_figure.js";
import { chart } from "../kit/chart.js";
import { logStops, slider } from "../kit/controls.js";
import { drawing, h, range, s } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { bytes, exact, rounded } from "../../text/js/units.js";
import { amount, axis, colour, note, stats, tint, verdict } from "../kit/labels.js";
import { largestThatFits } from "../../ledger/js/fit.js";

const GIB = 2 ** 30;
const BRIEF = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const [BAR, GAP] = [22, 4];
const METHODS = { plain: "All at once", chunked: "In chunks" };
const KINDS = {
  inputs: { hue: "grey", shape: "[BS,H] and [V,H]" },
  gradients: { hue: "H", shape: "[BS,H] and [V,H]" },
  logits: { hue: "V", shape: "[BS,V]" },
  chunk: { hue: "V", shape: "[C,V]" },
};

const controls = (fig) => [
  sizeSliders(fig),
  slider(fig, "C", { label: "tokens in a chunk" }),
  slider(fig, "memory", {
    symbol: "",
    label: "device memory, GiB",
    stops: [...logStops(1, fig.limits.memory.max), 40, 80].sort((a, b) => a - b),
  }),
];

/** One moment's tensors, end to end. */
function blocks(fig, alive, { x, y, perByte }) {
  return [["inputs", "X, W"], ...alive].map(([kind, name]) => {
    const { hue, shape } = KINDS[kind];
    const size = valueOf(fig, kind);
    const box = { x, y, width: Math.max(Number(size) * perByte, 1), height: BAR };
    x += box.width;
    const centre = { x: box.x + box.width / 2, y: y + BAR / 2, class: "t2l-centred" };
    return s("g", { "data-tip": `${name}: ${shape}, ${bytes(size)}`, "font-size": 12 }, [
      s("rect", { ...box, style: `fill:${tint(hue, 30)}`, stroke: colour(hue) }),
      box.width > 6.4 * name.length + 2 && s("text", centre, name),
    ]);
  });
}

/** The step from top to bottom, a bar for each moment, and the device's limit across them all. */
function moments(fig, peaks, limit) {
  const stacked = fig.width < 560; // each label goes above its bar
  const left = stacked ? 1 : 200;
  const perByte = (fig.width - left - 4) / Math.max(limit, ...Object.values(peaks).map(Number));
  const wall = left + limit * perByte;
  let y = 18;
  const moment = ([title, alive]) => {
    const label = { x: 0, y: y + (stacked ? 12 : 15), "font-size": 12.5 };
    y += (stacked ? 16 : 0) + BAR + GAP;
    const top = y - BAR - GAP;
    // The limit is drawn beside each bar alone, so that it passes through no label.
    const ends = { x1: wall, x2: wall, y1: top - 1, y2: top + BAR + GAP - 1 };
    return [
      s("text", label, title),
      s("line", { ...ends, stroke: colour("red"), "stroke-width": 2 }),
      blocks(fig, alive, { x: left, y: top, perByte }),
    ];
  };
  const rows = Object.entries(METHODS).map(([method, title]) => {
    y += 26;
    const heading = s("text", { x: 0, y: y - 7, "font-weight": 650 }, title);
    return s("g", {}, heading, fig.constants.moments[method].map(moment));
  });
  const beyond = { x: wall, y: 20, width: fig.width - wall, height: y - 20 };
  const flip = wall > 130;
  const caption = { x: wall, y: 13, "text-anchor": flip ? "end" : "start", "font-size": 12.5 };
  return drawing(
    fig.width,
    y + 2,
    "The tensors that are alive at each moment of the step, as bars against the device's memory.",
    {},
    s("rect", { ...beyond, fill: colour("red"), opacity: 0.1 }),
    s("text", { ...caption, style: `fill:${colour("red")}` }, `the device: ${bytes(limit)}`),
    rows,
  );
}

function growth(fig, peaks) {
  const { B, S, memory } = fig.state();
  const top = Math.max(20, Math.ceil(Math.log2(B * S)));
  const tokens = range(2 * top + 1).map((i) => Math.round(2 ** (i / 2)))
    .filter((n) => n >= Math.min(256, B * S / 2));
  const hues = { plain: "V", chunked: "H" };
  const curve = ([method, name]) => ({
    name,
    hue: hues[method],
    points: tokens.map((n) => [n, Number(valueOf(fig, method, { B: 1, S: n })) / GIB]),
  });
  const mark = (method) => ({ x: B * S, y: Number(peaks[method]) / GIB, hue: hues[method] });
  return chart(fig, {
    label: "The peak of each method against the tokens in the batch.",
    x: { label: "tokens in the batch, `B·S`", log: true, format: BRIEF.format },
    y: { label: "peak, GiB", log: true, format: rounded },
    series: Object.entries(METHODS).map(curve),
    rules: [{ y: memory, label: "the device" }],
    marks: Object.keys(METHODS).map(mark),
    height: 200,
  });
}

function summary(fig, peaks, limit) {
  const fitting = Object.keys(METHODS).filter((method) => peaks[method] <= limit).join();
  const outcomes = {
    "": "Neither way fits.",
    "plain": "Only the plain way fits: the chunk is too large to save anything.",
    "chunked": "Only the chunks fit.",
    "plain,chunked": "Both ways fit.",
  };
  const largestB = (method) =>
    largestThatFits((B) => valueOf(fig, method, { B }) <= limit, 2 ** 40 - 1);
  const most = (method) => amount(`largest_${method}`, largestB(method));
  return verdict(
    [outcomes[fitting], " At this ", axis("S"), ", the head has room for ", axis("B"), " = "],
    [most("plain"), " all at once, and ", most("chunked"), " in chunks."],
  );
}

function draw(fig) {
  const limit = fig.get("memory") * GIB;
  const peaks = { plain: valueOf(fig, "plain"), chunked: valueOf(fig, "chunked") };
  return [
    stats([
      ["Peak, all at once", amount("plain", peaks.plain, bytes, "bytes")],
      ["Peak, in chunks", amount("chunked", peaks.chunked, bytes, "bytes")],
      ["Chunks", amount("chunks", valueOf(fig, "chunks"), exact)],
    ]),
    summary(fig, peaks, limit),
    moments(fig, peaks, limit),
    h("div", { style: "margin-top:12px" }, growth(fig, peaks)),
    note(
      "Grey is the inputs, and blue their gradients. Pink is the logits and their like: ",
      "“log p” is the log-probabilities, and “d” marks a gradient. ",
      "This is the head and its loss alone, in fp32. The layers and the optimiser need room too.",
    ),
  ];
}

export default figure({ controls, draw });
