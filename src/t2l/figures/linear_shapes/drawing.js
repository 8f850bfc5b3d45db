import { choice, slider, toggle } from "../kit/controls.js";
import { arrowKeys, clamp, drawing, h, range, s } from "../kit/dom.js";
import { evaluate } from "../../ledger/js/expressions.js";
import { figure } from "../kit/figure.js";
import { edge } from "../kit/grid.js";
import {
  amount,
  axis,
  axisText,
  colour,
  note,
  shape,
  stats,
  tint,
  verdict,
} from "../kit/labels.js";

const LANE = 32; // pixels at the left for each leading axis
const TITLE = 56; // pixels that a block's title needs, however narrow the block
const COUNTS = { B: "sequences", Nh: "heads", S: "tokens" };
const product = (numbers) => numbers.reduce((a, b) => a * b, 1);
const leadingAxes = (fig) => fig.get("leading").split(",").filter(Boolean);

function controls(fig) {
  const options = fig.limits.leading.values.map((axes) => [axes, `[${axes}${axes && ","}in]`]);
  return [
    h("div", { class: "t2l-row" }, [
      choice(fig, "leading", { label: "Input", options }),
      toggle(fig, "bias", { label: "bias" }),
    ]),
    slider(fig, "in_features", { symbol: "in", label: "features" }),
    slider(fig, "out_features", { symbol: "out", label: "features" }),
    leadingAxes(fig).map((name) => slider(fig, name, { label: COUNTS[name] })),
  ];
}

/** Row `row` of the flattened input, as an index along each leading axis. */
const unflatten = (row, sizes) =>
  sizes.map((size, i) => Math.floor(row / product(sizes.slice(i + 1))) % size);

/** Cells as one rectangle and one path, since there can be thousands. */
function block(x, y, rows, columns, cell, fill) {
  const [width, height] = [columns * cell, rows * cell];
  const lines = [
    ...range(rows + 1).map((r) => `M${x},${y + r * cell}h${width}`),
    ...range(columns + 1).map((c) => `M${x + c * cell},${y}v${height}`),
  ];
  return [
    s("rect", { x, y, width, height, style: `fill:${fill}` }),
    s("path", { d: lines.join(""), class: "t2l-cell" }),
  ];
}

/** The weight lies under the input, so that their rows are seen to be equally long. */
function picture(fig, names, sizes, { row, output }) {
  const { in_features: nIn, out_features: nOut, bias } = fig.state();
  const rows = product(sizes);
  const [left, between, top] = [Math.max(38, names.length * LANE + 8), 36, 44];
  const room = fig.width - left - between - 12;
  const across = Math.min(room / (nIn + nOut), (room - TITLE) / Math.max(nIn, nOut));
  const cell = Math.min(20, across, Math.max(5, 340 / (rows + nOut)));
  const run = sizes.length > 1 ? sizes.at(-1) : rows; // rows that are drawn without a gap
  const gaps = (r) =>
    sizes.slice(1).reduce((n, _, i) => n + Math.floor(r / product(sizes.slice(i + 1))), 0);
  const rowTop = (r) => top + r * cell + gaps(r) * 5;
  const right = left + Math.max(nIn * cell, TITLE) + between;
  const below = rowTop(rows - 1) + cell + 52;

  const stack = (x, columns, hue) =>
    range(rows / run).map((g) => block(x, rowTop(g * run), run, columns, cell, tint(hue, 9)));
  const bracket = (name, level) => {
    const span = product(sizes.slice(level));
    const x = left - (names.length - 1 - level) * LANE - 1;
    return range(rows / span).map((g) => {
      const y = rowTop(g * span);
      const height = rowTop(g * span + span - 1) + cell - y;
      return edge(name, { x, y, height, text: g === 0 ? name : "" });
    });
  };
  const lit = (x, y, columns, hue) => [
    block(x, y, 1, columns, cell, tint(hue, 50)),
    s("rect", {
      x,
      y,
      width: columns * cell,
      height: cell,
      class: "t2l-outline",
      stroke: colour(hue),
    }),
  ];
  const title = (text, x, y) => s("text", { x, y, "font-weight": 700 }, text);
  const go = (r, o) => fig.remember({ row: clamp(r, 0, rows - 1), output: clamp(o, 0, nOut - 1) });
  const follow = ({ currentTarget, clientX, clientY }) => {
    const frame = currentTarget.getBoundingClientRect();
    const [x, y] = [clientX - frame.left, clientY - frame.top];
    if (y >= below) go(row, Math.floor((y - below) / cell));
    else {
      const pointed = range(rows).findLast((r) => rowTop(r) <= y) ?? 0;
      go(pointed, x >= right ? Math.floor((x - right) / cell) : output);
    }
  };
  return drawing(
    Math.min(fig.width, Math.ceil(right + Math.max(nOut * cell, TITLE) + 12)),
    Math.ceil(below + nOut * cell + 8),
    "The input, the output, the weight and the bias. The arrow keys choose a cell of the output.",
    {
      ...arrowKeys((down, along) => go(row + down, output + along)),
      onpointermove: follow,
      onpointerdown: follow,
    },
    s("g", {}, stack(left, nIn, "in"), stack(right, nOut, "out"), names.map(bracket)),
    block(left, below, nOut, nIn, cell, tint("grey", 9)),
    lit(left, rowTop(row), nIn, "in"),
    lit(left, below + output * cell, nIn, "out"),
    lit(right + output * cell, rowTop(row), 1, "out"),
    edge("in", { x: left, y: top, width: nIn * cell }),
    edge("out", { x: right, y: top, width: nOut * cell }),
    edge("in", { x: left, y: below, width: nIn * cell }),
    edge("out", { x: left, y: below, height: nOut * cell }),
    title("x", left, top - 28),
    title("y", right, top - 28),
    title("weight", left, below - 28),
    axisText("grey", { x: right - between / 2 - 7, y: rowTop(row) + cell / 2 + 4 }, "→"),
    title(bias ? "bias" : "no bias", right, below - 28),
    bias && [
      block(right, below, nOut, 1, cell, tint("grey", 9)),
      lit(right, below + output * cell, 1, "out"),
    ],
  );
}

function draw(fig) {
  const { in_features: nIn, out_features: nOut, bias } = fig.state();
  const names = leadingAxes(fig);
  const sizes = names.map(fig.get);
  const rows = product(sizes);
  const row = Math.min(fig.local.row ?? 1, rows - 1);
  const output = Math.min(fig.local.output ?? 4, nOut - 1);
  const cost = (name) =>
    amount(name, evaluate(fig.constants[name], { rows, in: nIn, out: nOut, bias: Number(bias) }));
  const at = (name, axes, index) => h("span", { class: "t2l-shape" }, name, shape(axes, index));
  const index = unflatten(row, sizes);
  return [
    stats([
      ["x", shape([...names, "in"], [...sizes, nIn])],
      ["weight", shape(["out", "in"], [nOut, nIn])],
      ["y", shape([...names, "out"], [...sizes, nOut])],
      ["parameters", cost("parameters")],
      ["FLOPs", cost("flops")],
    ]),
    picture(fig, names, sizes, { row, output }),
    verdict(
      at("y", [...names, "out"], [...index, output]),
      " is the dot product of ",
      names.length > 0 ? at("x", names, index) : "x",
      " and ",
      at("weight", ["out"], [output]),
      [", two rows of ", axis("in", nIn)],
      bias && [", plus ", at("bias", ["out"], [output])],
      rows > 1 ? [". All ", amount("rows", rows), " rows of x share the one weight."] : ".",
    ),
    note("Point at a cell of y or tap it, or give the picture the focus and use the arrow keys."),
  ];
}

export default figure({ controls, draw });
