// The two drawings of ShapeClash: the operands of a matmul, and two shapes lined up to broadcast.
import { drawing, range, s } from "../kit/dom.js";
import { axisText, colour, tint } from "../kit/labels.js";
import { agree, product } from "./rules.js";

/** The colour of each number of a finding, in the drawing and in the text. */
export const HUES = { rows: "S", features: "H", takes: "violet", gives: "V", stacks: "B" };

const MOST_CELLS = 40; // a longer side is drawn without its cells
const MIDDLE = { "text-anchor": "middle" };
const some = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const box = (x, y, width, height, style) => s("rect", { x, y, width, height, style });
const line = (x1, y1, x2, y2, style) => s("line", { x1, y1, x2, y2, style });
const stroke = (hue, width = 1) => `stroke:${colour(hue)};stroke-width:${width}`;
const plain = "fill:var(--t2l-wash);stroke:var(--t2l-soft)";

/** The offsets of the lines that cut a length into `n` parts. */
const cuts = (n, length) =>
  n > 1 && n <= MOST_CELLS && length / n >= 3 ? range(n - 1).map((i) => (i + 1) * length / n) : [];

const side = ({ size }, unit) => size === undefined ? 56 : Math.max(8, size * unit);

/** A matrix that hangs from a point. Its first row or column is lit. A size may be unknown. */
function matrix([cx, y], unit, { down, across, lit, bands = 1, stack }) {
  const [height, width] = [side(down, unit), side(across, unit)];
  const [x, thin] = [cx - width / 2, Math.max(unit, 4)];
  const faint = "stroke:var(--t2l-line)";
  const turned = { "text-anchor": "end", transform: `translate(${x - 9},${y}) rotate(-90)` };
  const behind = range(Math.max(0, Math.min(stack, 4) - 1)).reverse();
  return s(
    "g",
    {},
    behind.map((i) => box(x + 4 * (i + 1), y + 4 * (i + 1), width, height, plain)),
    box(x, y, width, height, plain),
    lit === "row"
      ? box(x, y, width, thin, `fill:${tint(across.hue, 45)}`)
      : box(x, y, thin, height, `fill:${tint(down.hue, 45)}`),
    cuts(down.size, height).map((at) => line(x, y + at, x + width, y + at, faint)),
    cuts(across.size, width).map((at) => line(x + at, y, x + at, y + height, faint)),
    cuts(bands, height).map((at) => line(x, y + at, x + width + 5, y + at, stroke("B", 2))),
    line(x - 3, y, x - 3, y + height, stroke(down.hue, 2.5)),
    line(x, y - 3, x + width, y - 3, stroke(across.hue, 2.5)),
    axisText(down.hue, turned, down.text),
    axisText(across.hue, { ...MIDDLE, x: cx, y: y - 9 }, across.text),
  );
}

/** The lit row laid over the lit column. Numbers with no partner are red. */
function pairing(width, top, features, takes) {
  const [most, pairs] = [Math.max(features, takes), Math.min(features, takes)];
  const unit = Math.min(34, (width - 76) / Math.max(most, 1));
  const [whole, spare] = [most * unit, most - pairs];
  const [left, paired] = [
    Math.max(72, (width - whole) / 2),
    Math.min(pairs * unit, Math.max(whole - 4, 0)),
  ];
  const strip = (name, size, hue, y) => {
    const length = size === most ? whole : paired;
    return [
      s("text", { x: left - 8, y: y + 14, "text-anchor": "end", class: "t2l-tick" }, name),
      box(left, y, length, 20, `fill:${tint(hue, 45)};${stroke(hue)}`),
      size > pairs &&
      box(left + paired, y, whole - paired, 20, `fill:${tint("red", 35)};${stroke("red", 2)}`),
      cuts(size, length).map((at) => line(left + at, y, left + at, y + 20, stroke(hue))),
    ];
  };
  const ties = most > MOST_CELLS ? [] : range(pairs).map((i) => left + (i + 0.5) * unit);
  const below = { ...MIDDLE, x: width / 2, y: top + 72 };
  return s(
    "g",
    {},
    strip("a row", features, HUES.features, top),
    ties.map((x) => line(x, top + 20, x, top + 34, "stroke:var(--t2l-ink)")),
    strip("a column", takes, HUES.takes, top + 34),
    spare > 0
      ? axisText("red", below, `${some(spare, "number")} with no partner`)
      : s("text", below, "every number has a partner"),
  );
}

export function operands(available, finding) {
  const { rows = 1, features, takes, gives = 1, shape = [], stacks = [1, 1] } = finding;
  const stacked = finding.kind === "batches";
  const width = Math.min(available, 620);
  const unit = Math.min(
    20,
    (width / 2 - 56) / Math.max(features, gives),
    170 / Math.max(rows, takes),
  );
  const axis = (name, noun) => ({
    size: finding[name],
    hue: HUES[name],
    text: finding[name] === undefined ? `? ${noun}s` : some(finding[name], noun),
  });
  const left = {
    down: axis("rows", "row"),
    across: axis("features", stacked ? "column" : "feature"),
    lit: "row",
    bands: product(shape.slice(0, -2)),
    stack: stacks[0],
  };
  const right = {
    down: axis("takes", stacked ? "row" : "input"),
    across: axis("gives", stacked ? "column" : "output"),
    lit: "column",
    stack: stacks[1],
  };
  const heights = [left, right].flatMap(({ down }) => [side(down, unit), 7.5 * down.text.length]);
  const [a, b, y] = [width * 0.25 + 2, width * 0.75 + 2, 46];
  const top = y + Math.max(...heights) + 28;
  const title = (x, name, n) =>
    s("text", { ...MIDDLE, x, y: 14, "font-weight": 700 }, name, [
      stacked && s("tspan", { style: `fill:${colour(HUES.stacks)}` }, ` × ${n}`),
    ]);
  return drawing(
    width,
    top + 78,
    `A row of ${features} numbers on the left meets a column of ${takes} on the right.`,
    { style: "font-size:12.5px;margin:auto" },
    title(a, stacked ? "left" : "mat1: the input", stacks[0]),
    title(b, stacked ? "right" : "mat2: weight.T", stacks[1]),
    matrix([a, y], unit, left),
    s("text", { ...MIDDLE, x: width / 2 - 4, y: y + 24, style: "font-size:18px" }, "@"),
    matrix([b, y], unit, right),
    pairing(width, top, features, takes),
  );
}

/** One column for each axis. A size that is stretched is dashed, and a clash is red. */
export function alignment(width, { a, b, first }) {
  const left = 52;
  const step = Math.min(96, (width - left - 2) / a.length);
  const chip = (i, y, text, hue, dashed) => {
    const style = `fill:${tint(hue, dashed ? 5 : 22)};${stroke(hue, 1.5)}`;
    const [x, size] = [left + i * step, Math.min(15, 1.5 * (step - 10) / String(text).length)];
    const frame = { x: x + 3, y, width: step - 6, height: 30, rx: 5, style };
    const place = { x: x + step / 2, y: y + 15, class: "t2l-centred", "font-size": size };
    return [s("rect", { ...frame, "stroke-dasharray": dashed && "4 3" }), s("text", place, text)];
  };
  const column = (_, i) => {
    const [fits, size] = [agree(a[i], b[i]), Math.max(a[i], b[i])];
    const operand = (own, y) => {
      if (!fits || own === size) return chip(i, y, own, fits ? "blue" : "red");
      return chip(i, y, `${own ?? "none"} → ${size}`, "orange", true);
    };
    const heading = { ...MIDDLE, x: left + (i + 0.5) * step, y: 13, class: "t2l-tick" };
    return [
      s("text", heading, `axis ${first + i}`),
      operand(a[i], 22),
      operand(b[i], 58),
      fits ? chip(i, 106, size, "grey") : chip(i, 106, "clash", "red", true),
    ];
  };
  const name = (text, y) => s("text", { x: left - 6, y, "text-anchor": "end" }, text);
  const right = left + a.length * step;
  return drawing(
    right + 2,
    140,
    "The two shapes, lined up from the right, above the shape of the result.",
    { style: "margin:auto" },
    [name("a", 42), name("b", 78), name("result", 126)],
    line(left, 97, right, 97, "stroke:var(--t2l-soft)"),
    a.map(column),
  );
}
