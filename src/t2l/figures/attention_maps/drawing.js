import { slider } from "../kit/controls.js";
import { arrowKeys, clamp, drawing, h, range, s } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { grid } from "../kit/grid.js";
import { amount, axisText, colour, note, tint, verdict } from "../kit/labels.js";
import { Refusal } from "../../ledger/js/errors.js";
import { isWide } from "../kit/token_width.js";

const SHADES = 8;
const percent = (thousandths) => `${Math.round(thousandths / 10)}%`;

const isFolded = (fig, i) => i === 1 && fig.get("folded") > 0;
const word = (fig, i) => fig.get("tokens")[i].trim() || "␣";

/** What stands in a sentence for row or column `i`. */
const mention = (fig, i) =>
  isFolded(fig, i) ? `the group of ${fig.get("folded")} tokens` : `“${word(fig, i)}”`;

/** What stands beside row or column `i`. */
function label(fig, i) {
  if (isFolded(fig, i)) return `${fig.get("folded")} more`;
  const letters = [...word(fig, i)];
  const room = isWide(word(fig, i)) ? 4 : 8;
  return letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : letters.join("");
}

function controls(fig) {
  const maps = fig.get("maps");
  return [
    slider(fig, "layer", { symbol: "", label: "layer", max: maps.length - 1 }),
    slider(fig, "head", { symbol: "", label: "head", max: maps[0].length - 1 }),
  ];
}

/** All the maps in miniature. One path for each shade keeps thousands of cells quick to draw. */
function overview(fig, width) {
  const { maps, tokens, layer, head } = fig.state();
  const [L, Nh, margin] = [maps.length, maps[0].length, 18];
  const pitch = Math.min(44, (width - margin - 2) / Nh);
  const dot = (pitch - 3) / tokens.length;
  const paths = range(SHADES + 1).map(() => "");
  maps.forEach((heads, l) =>
    heads.forEach((map, n) =>
      map.forEach((row, i) =>
        row.forEach((weight, j) => {
          const corner = [n * pitch + j * dot, l * pitch + i * dot].map((p) =>
            (margin + p).toFixed(1)
          );
          const side = dot.toFixed(1);
          paths[Math.round(SHADES * weight / 1000)] += `M${corner}h${side}v${side}h-${side}z`;
        })
      )
    )
  );
  const go = (l, n) => fig.set({ layer: clamp(l, 0, L - 1), head: clamp(n, 0, Nh - 1) });
  const onclick = ({ clientX, clientY, currentTarget }) => {
    const { left, top } = currentTarget.getBoundingClientRect();
    go(...[clientY - top, clientX - left].map((p) => Math.floor((p - margin) / pitch)));
  };
  const ring = { x: margin + head * pitch - 2, y: margin + layer * pitch - 2, rx: 2 };
  const shade = (d, level) =>
    s("path", { d, fill: colour("Nh"), opacity: 0.07 + 0.93 * level / SHADES });
  return drawing(
    width,
    margin + L * pitch + 2,
    "Every head's map: a row for each layer. The arrow keys choose one.",
    { ...arrowKeys((down, right) => go(layer + down, head + right)), onclick, cursor: "pointer" },
    paths.map(shade),
    s("rect", {
      ...ring,
      width: pitch + 1,
      height: pitch + 1,
      class: "t2l-outline",
      stroke: "var(--t2l-ink)",
    }),
    axisText("Nh", { x: margin, y: 11 }, "heads →"),
    axisText("L", { transform: `translate(3,${margin}) rotate(90)` }, "layers →"),
  );
}

function oneMap(fig, map, width) {
  const tokens = fig.get("tokens").map((_, i) => label(fig, i));
  const [left, top] = [68, 66];
  const size = Math.min(40, Math.floor((width - left - 22) / tokens.length));
  const cell = (i, j) =>
    j > i ? { fill: "var(--t2l-wash)", tip: "masked" } : {
      text: size >= 20 ? Math.round(map[i][j] / 10) : undefined,
      fill: tint("Nh", map[i][j] / 20),
      tip: `${mention(fig, i)} reads ${percent(map[i][j])} from ${mention(fig, j)}`,
    };
  const labels = (token, i) => [
    s("text", { x: left - 6, y: top + (i + 0.5) * size + 4, "text-anchor": "end" }, token),
    s(
      "text",
      { transform: `translate(${left + (i + 0.5) * size + 3},${top - 5}) rotate(-60)` },
      token,
    ),
  ];
  return drawing(
    width,
    top + tokens.length * size + 2,
    "The chosen head's weights, in percent: a row for each token that reads.",
    {},
    grid({ x: left, y: top, rows: tokens.length, columns: tokens.length, width: size, cell }),
    s("g", { style: "font-size:12.5px" }, tokens.map(labels)),
  );
}

function draw(fig) {
  const { maps, tokens, folded, layer, head } = fig.state();
  const map = maps[layer]?.[head];
  if (!map) {
    throw new Refusal(
      `This model has layers 0 to ${maps.length - 1} and heads 0 to ${maps[0].length - 1}.`,
    );
  }
  const width = fig.width < 600 ? fig.width : Math.floor(fig.width / 2) - 8;
  const last = map.at(-1);
  const most = Math.max(...last);
  return [
    h("div", { class: "t2l-row" }, overview(fig, width - 4), oneMap(fig, map, width - 4)),
    verdict(
      `In layer ${layer}, head ${head}, the last token ${mention(fig, tokens.length - 1)} `,
      `reads most from ${mention(fig, last.indexOf(most))}: `,
      amount("most", most, percent),
      ".",
    ),
    note(
      "Each row is a query, and each column a key. Before rounding, a row adds up to 100.",
      folded > 0 &&
        ` The text has ${
            tokens.length - 1 + folded
          } tokens, so the ${folded} after the first are ` +
          "drawn as one group: its column is their sum, and its row is their mean.",
    ),
  ];
}

export default figure({ controls, draw });
