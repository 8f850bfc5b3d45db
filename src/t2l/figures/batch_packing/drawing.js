import { choice, slider, toggle } from "../kit/controls.js";
import { drawing, h, range, s } from "../kit/dom.js";
import { preset } from "../../ledger/js/architecture.js";
import { figure } from "../kit/figure.js";
import { exact, flops, percent } from "../../text/js/units.js";
import { edge } from "../kit/grid.js";
import { amount, axis, note, prose, stats, tint, verdict } from "../kit/labels.js";
import { cost } from "../../ledger/js/costs.js";
import { isWide } from "../kit/token_width.js";

const [LEFT, ROW, HEAD] = [22, 28, 30];
const total = (numbers) => numbers.reduce((sum, n) => sum + n, 0);
const longest = (rows) => Math.max(...rows.map((row) => row.length));

function controls(fig) {
  const { tokens, B, limit } = fig.state();
  return [
    slider(fig, "B", { label: "rows in a batch", max: Math.max(B, tokens.length) }),
    slider(fig, "limit", {
      symbol: "",
      label: "tokens kept, at most",
      max: Math.max(limit, longest(tokens)),
    }),
    h("div", { class: "t2l-row" }, [
      choice(fig, "side", { label: "Pad on the" }),
      choice(fig, "shows", { label: "Show" }),
      toggle(fig, "by_length", { label: "Sort by length" }),
    ]),
  ];
}

/** The batches from top to bottom. Each row knows its text, and the column at which that starts. */
function pack({ tokens, B, limit, side, by_length }) {
  const texts = tokens.map((all, text) => {
    const kept = all.slice(0, limit);
    return { text, kept, length: kept.length };
  });
  if (by_length) texts.sort((a, b) => a.length - b.length);
  return range(Math.ceil(texts.length / B)).map((n) => {
    const members = texts.slice(n * B, (n + 1) * B);
    const S = longest(members);
    const top = (n + 1) * HEAD + n * B * ROW;
    const place = (row, i) => (
      { ...row, start: side === "left" ? S - row.length : 0, y: top + i * ROW }
    );
    return { S, top, rows: members.map(place) };
  });
}

/** A cell's text. A word that is too long for a small cell takes a second line, and is then cut. */
function lettering(text, width) {
  const size = width < 40 ? 10 : 12;
  const letters = [...text];
  const room = Math.max(1, Math.floor((width - 2) / (isWide(text) ? size : 0.6 * size)));
  const count = letters.length > room ? 2 : 1;
  const each = Math.min(room, Math.ceil(letters.length / count));
  const lines = range(count).map((line) => letters.slice(line * each, (line + 1) * each).join(""));
  return lines.map((line, i) => {
    const y = ROW / 2 + (i - (lines.length - 1) / 2) * size;
    return s("text", { x: width / 2, y, class: "t2l-centred", "font-size": size }, line);
  });
}

function cell(kind, column, width, text, tip) {
  const fill = kind === "token" ? tint("S", 22) : "none";
  return s(
    "g",
    { transform: `translate(${column * width},0)`, "data-cell": kind, "data-tip": tip },
    s("rect", { x: 1, y: 1, width: width - 2, height: ROW - 2, rx: 3, style: `fill:${fill}` }),
    lettering(text, width),
  );
}

/** A batch's axes and its padding, which lie beneath the texts. */
function frame({ S, top, rows }, width, shows) {
  const padding = ({ start, length, y }) => {
    const empty = range(S).filter((column) => column < start || column >= start + length);
    // Positions count the real tokens so far, so padding on the right repeats the last one.
    const position = (column) => column < start ? 0 : length - 1;
    const pad = width < 24 ? "·" : "pad";
    const text = (column) => String({ tokens: pad, mask: 0, positions: position(column) }[shows]);
    const cells = empty.map((column) => cell("padding", column, width, text(column), "padding"));
    return s("g", { transform: `translate(${LEFT},${y})` }, cells);
  };
  const height = rows.length * ROW;
  return s(
    "g",
    { "data-batch": `${rows.length},${S}` },
    rows.map(padding),
    edge("B", { x: LEFT, y: top, height }),
    edge("S", { x: LEFT, y: top, width: S * width, text: `S = ${S}` }),
    s("rect", { x: LEFT + (S - 1) * width, y: top, width, height, rx: 4, class: "t2l-last" }),
  );
}

function picture(fig, batches) {
  const { tokens, shows } = fig.state();
  const width = Math.min(76, Math.floor((fig.width - LEFT - 2) / longest(tokens)));
  const strip = ({ kept, start, y }) => {
    const token = (label, position) => {
      const text = String({ tokens: label.trim() || "␣", mask: 1, positions: position }[shows]);
      return cell("token", position, width, text, `“${label}”, position ${position}`);
    };
    const style = `transform:translate(${LEFT + start * width}px,${y}px)`;
    return s("g", { class: "t2l-moves", style }, kept.map(token));
  };
  // Each text keeps its own element, so that it glides to its new row.
  const rows = batches.flatMap((batch) => batch.rows).sort((a, b) => a.text - b.text);
  const shapes = batches.map((batch) => `${batch.rows.length} by ${batch.S}`).join(", ");
  return drawing(
    fig.width,
    batches.length * HEAD + rows.length * ROW + 3,
    `The ${shows} of ${rows.length} texts, in batches of ${shapes}.`,
    {},
    s("g", {}, rows.map(strip)),
    s("g", {}, batches.map((batch) => frame(batch, width, shows))),
  );
}

function meaning({ shows, side }, batches) {
  const padded = total(batches.map(({ S, rows }) => rows.filter((row) => row.length < S).length));
  if (padded === 0) return "No row is shorter than its batch, so nothing is padded.";
  if (shows === "mask") return "The mask is 1 on a token and 0 on padding. No token reads a 0.";
  if (shows === "positions") {
    return side === "left"
      ? "Every text counts from 0 at its first token, whichever column that is in."
      : "On the right, padding moves nothing: each token's position is its column.";
  }
  if (side === "left") return "The last column holds every text's last token.";
  const which = padded === 1 ? "1 row ends" : `${padded} rows end`;
  return prose(`${which} in padding. There, \`logits[:, -1]\` scores what follows the padding.`);
}

function draw(fig) {
  const state = fig.state();
  const batches = pack(state);
  const cells = total(batches.map(({ S, rows }) => rows.length * S));
  const real = total(batches.flatMap(({ rows }) => rows.map((row) => row.length)));
  const lost = total(state.lengths) - real;
  const most = fig.limits.limit.max;
  const { spec } = fig.constants;
  const gpt2 = preset(spec, "gpt2");
  const work = batches.map(({ S, rows }) => cost(spec, gpt2, { B: rows.length, S }).forward_flops);
  return [
    stats([
      ["Passes", amount("passes", batches.length)],
      ["Tokens", amount("real", real)],
      ["Padding", amount("padding", cells - real)],
      ["Cells wasted", amount("waste", 1 - real / cells, percent)],
      ["Work in GPT-2", amount("flops", work.reduce((a, b) => a + b), flops, "FLOPs")],
    ]),
    picture(fig, batches),
    verdict(
      meaning(state, batches),
      lost > 0 && [" Cutting lost ", amount("lost", lost), ` of ${exact(real + lost)} tokens.`],
    ),
    note(
      "Each batch is one pass through the model, with ",
      axis("S"),
      " set by its longest row. The outline marks its last column.",
      Math.max(...state.lengths) > most &&
        ` The figure has room for ${most} tokens in a row, so it always cuts a longer text.`,
    ),
  ];
}

export default figure({ controls, draw });
