import { choice, slider, toggle } from "../kit/controls.js";
import { cell, cellsFor, visible } from "./cells.js";
import { drawing, h, range, s } from "../kit/dom.js";
import { preset } from "../../ledger/js/architecture.js";
import { figure } from "../kit/figure.js";
import { exact, flops, percent } from "../../text/js/units.js";
import { edge } from "../kit/grid.js";
import { amount, note, prose, stats, verdict } from "../kit/labels.js";
import { cost } from "../../ledger/js/costs.js";
import { sentences } from "../kit/sentences.js";
import { say, sayCount, toSay } from "../../text/js/messages.js";

const [LEFT, HEAD] = [22, 30];
const total = (numbers) => numbers.reduce((sum, n) => sum + n, 0);
const longest = (rows) => Math.max(...rows.map((row) => row.length));

function controls(fig) {
  const { tokens, B, limit } = fig.state();
  const sides = [["left", say("left")], ["right", say("right")]];
  const contents = [
    ["tokens", say("the tokens")],
    ["mask", say("the mask")],
    ["positions", say("the positions")],
  ];
  return [
    slider(fig, "B", { label: say("rows in a batch"), max: Math.max(B, tokens.length) }),
    slider(fig, "limit", {
      symbol: "",
      label: say("tokens kept, at most"),
      max: Math.max(limit, longest(tokens)),
    }),
    h("div", { class: "t2l-row" }, [
      choice(fig, "side", { label: say("Padding side"), options: sides }),
      choice(fig, "shows", { label: say("Show"), options: contents }),
      toggle(fig, "by_length", { label: say("Sort by length") }),
    ]),
  ];
}

/** The batches from top to bottom. Each row knows its text, and the column at which that starts. */
function pack({ tokens, B, limit, side, by_length }, height) {
  const texts = tokens.map((all, text) => {
    const kept = all.slice(0, limit);
    return { text, kept, length: kept.length };
  });
  if (by_length) texts.sort((a, b) => a.length - b.length);
  return range(Math.ceil(texts.length / B)).map((n) => {
    const members = texts.slice(n * B, (n + 1) * B);
    const S = longest(members);
    const top = (n + 1) * HEAD + n * B * height;
    const place = (row, i) => (
      { ...row, start: side === "left" ? S - row.length : 0, y: top + i * height }
    );
    return { S, top, rows: members.map(place) };
  });
}

/** A batch's axes and its padding, which lie beneath the texts. */
function frame({ S, top, rows }, box, shows) {
  const padding = ({ start, length, y }) => {
    const empty = range(S).filter((column) => column < start || column >= start + length);
    // Positions count the real tokens so far, so padding on the right repeats the last one.
    const position = (column) => column < start ? 0 : length - 1;
    const content = (
      column,
    ) => ({ tokens: say("pad"), mask: 0, positions: position(column) }[shows]);
    const cells = empty.map((column) =>
      cell(box, "padding", column, content(column), say("padding"))
    );
    return s("g", { transform: `translate(${LEFT},${y})` }, cells);
  };
  const [width, height] = [box.width, rows.length * box.height];
  return s(
    "g",
    { "data-batch": `${rows.length},${S}` },
    rows.map(padding),
    edge("B", { x: LEFT, y: top, height }),
    edge("S", { x: LEFT, y: top, width: S * width, text: `S = ${S}` }),
    s("rect", { x: LEFT + (S - 1) * width, y: top, width, height, rx: 4, class: "t2l-last" }),
  );
}

function altText(shows, batches) {
  const shapes = batches.map(({ rows, S }) => `${rows.length} × ${S}`).join(", ");
  const labels = {
    tokens: toSay("The tokens of the texts, in batches of these shapes: {shapes}."),
    mask: toSay("The attention mask of the texts, in batches of these shapes: {shapes}."),
    positions: toSay("The positions of the tokens, in batches of these shapes: {shapes}."),
  };
  return say(labels[shows], { shapes });
}

function picture(fig, batches, box) {
  const shows = fig.get("shows");
  const strip = ({ kept, start, y }) => {
    const token = (label, position) => {
      const content = { tokens: visible(label), mask: 1, positions: position }[shows];
      const tip = say("“{token}”, position {position}", { token: label, position });
      return cell(box, "token", position, content, tip);
    };
    const style = `transform:translate(${LEFT + start * box.width}px,${y}px)`;
    return s("g", { class: "t2l-moves", style }, kept.map(token));
  };
  // Each text keeps its own element, so that it glides to its new row.
  const rows = batches.flatMap((batch) => batch.rows).sort((a, b) => a.text - b.text);
  return drawing(
    fig.width,
    batches.length * HEAD + rows.length * box.height + 3,
    altText(shows, batches),
    {},
    s("g", {}, rows.map(strip)),
    s("g", {}, batches.map((batch) => frame(batch, box, shows))),
  );
}

function meaning({ shows, side }, batches) {
  const padded = total(batches.map(({ S, rows }) => rows.filter((row) => row.length < S).length));
  if (padded === 0) return say("The rows of each batch are equally long, so nothing is padded.");
  if (shows === "mask") {
    return say("The attention mask is 1 on a token and 0 on padding. No token reads from a 0.");
  }
  if (shows === "positions") {
    return side === "left"
      ? say("Every text counts from 0 at its first token, whichever column that is in.")
      : say("On the right, padding moves nothing: each token's position is its column.");
  }
  if (side === "left") return say("The last column holds every text's last token.");
  return prose(sayCount(
    "{n} row ends in padding. There, `logits[:, -1]` scores what follows the padding.",
    "{n} rows end in padding. There, `logits[:, -1]` scores what follows the padding.",
    padded,
  ));
}

function draw(fig) {
  const state = fig.state();
  const box = cellsFor(state.tokens, fig.width - LEFT - 2);
  const batches = pack(state, box.height);
  const cells = total(batches.map(({ S, rows }) => rows.length * S));
  const real = total(batches.flatMap(({ rows }) => rows.map((row) => row.length)));
  const lost = total(state.lengths) - real;
  const most = fig.limits.limit.max;
  const { spec } = fig.constants;
  const gpt2 = preset(spec, "gpt2");
  const work = batches.map(({ S, rows }) => cost(spec, gpt2, { B: rows.length, S }).forward_flops);
  return [
    stats([
      [say("Passes"), amount("passes", batches.length)],
      [say("Tokens"), amount("real", real)],
      [say("Padding"), amount("padding", cells - real)],
      [say("Cells wasted"), amount("waste", 1 - real / cells, percent)],
      [say("Work in GPT-2"), amount("flops", work.reduce((a, b) => a + b), flops, "FLOPs")],
    ]),
    picture(fig, batches, box),
    verdict(sentences(
      meaning(state, batches),
      lost > 0 && say("Cutting (truncation) lost {lost} of {all} tokens.", {
        lost: amount("lost", lost),
        all: exact(real + lost),
      }),
    )),
    note(sentences(
      prose(say("Each batch is one pass through the model, with `S` set by its longest row.")),
      say("The outline marks a batch's last column."),
      Math.max(...state.lengths) > most &&
        say("The figure has room for {n} tokens in a row, so it always cuts a longer text.", {
          n: most,
        }),
    )),
  ];
}

export default figure({ controls, draw });
