// The flow explorer's pictures: a tensor as a solid block, each edge in its axis's colour.
// Sizes span six orders of magnitude, so edges are compressed. Small axes show their cells.
import { drawing, range, s } from "../kit/dom.js";
import { say } from "../../text/js/messages.js";
import { exact } from "../../text/js/units.js";
import { colour, tint } from "../kit/labels.js";
import { textWidth } from "../kit/text_width.js";

const [MOST_CELLS, MOST_HEADS] = [12, 32];
const [LEFT, RISE, FOOT] = [24, 0.6, 19]; // room for letters; how steeply depth climbs
const LETTER_FONT = { size: 12.5, weight: 650 }; // of .t2l-letter

/** Pixels for a count of tokens, a count of sequences, and a count of features. */
const tall = (n) => 5 + 3 * Math.min(n, 4) + 1.9 * Math.log2(n);
const deep = (n) => 5 + 4 * Math.log2(n) ** 0.85;
const wide = (n, room) => (room - 92) * Math.min(n / 2 ** 19, 1) ** 0.22 + 2 * Math.min(n, 8);

const tenths = (n) => Math.round(10 * n) / 10;
const route = (points) => points.map(([x, y]) => `${tenths(x)},${tenths(y)}`).join(" ");

/**
 * Lines that look alike share one element, so that 32 heads are as quick to draw as one block.
 * A browser works out a path's style again when its shape changes. So a group holds the style, and
 * a single line is no path at all.
 */
function outline(lines, looks, closed = false) {
  if (lines.length === 1) {
    return s(closed ? "polygon" : "polyline", { ...looks, points: route(lines[0]) });
  }
  const d = lines.map((points) => `M${route(points)}${closed ? "Z" : ""}`).join("");
  return s("g", looks, d !== "" && s("path", { d }));
}

const faces = (lines, fill) => outline(lines, { class: "t2l-face", style: `fill:${fill}` }, true);

function letter(name, x, y, anchor = "middle") {
  const place = { x: tenths(x), y: tenths(y), "text-anchor": anchor, class: "t2l-letter" };
  const ink = (axis) => ({ style: `fill:${colour(axis)}` });
  if (name !== "BS") return s("text", { ...place, ...ink(name) }, name);
  return s("text", place, s("tspan", ink("B"), "B"), s("tspan", ink("S"), "S"));
}

function rim(name, lines, touched) {
  const style = `stroke:${colour(name === "BS" ? "S" : name)}`;
  return outline(lines, { style, class: `t2l-rim t2l-moved-${touched.has(name)}` });
}

/** Where the lines between an axis's cells fall, as fractions of it, if they are few enough. */
const cutsOf = (n) => n > MOST_CELLS ? [] : range(n - 1).map((i) => (i + 1) / n);
const cuts = (lines) => outline(lines, { class: "t2l-cuts" });

/** Flat matrices, one for each `[left, right]` in `spans`. `down` is `[axis, size, pixels]`. */
function sheets(spans, top, [rowAxis, rows, height], [columnAxis, columns], touched) {
  const bottom = top + height;
  const inside = ([left, right]) => [
    ...cutsOf(rows).map((t) => [left, right].map((x) => [x, top + t * height])),
    ...cutsOf(columns).map((t) => [top, bottom].map((y) => [left + t * (right - left), y])),
  ];
  return [
    faces(
      spans.map(([a, b]) => [[a, top], [b, top], [b, bottom], [a, bottom]]),
      tint(columnAxis, 30),
    ),
    cuts(spans.flatMap(inside)),
    rim(rowAxis, [[[spans[0][0], top], [spans[0][0], bottom]]], touched),
    rim(columnAxis, spans.map(([left, right]) => [[left, bottom], [right, bottom]]), touched),
  ];
}

/** Sheets [S, last], each with B such sheets behind it. */
function solids(spans, top, { B, S }, across, touched) {
  const [depth, bottom, end] = [deep(B), top + tall(S), spans.at(-1)[1]];
  const back = (x, y, t = 1) => [x + t * depth, y - t * depth * RISE];
  return [
    faces(
      spans.map(([, x]) => [[x, top], back(x, top), back(x, bottom), [x, bottom]]),
      tint("B", 30),
    ),
    faces(spans.map(([a, b]) => [[a, top], back(a, top), back(b, top), [b, top]]), tint("B", 16)),
    cuts(cutsOf(B).map((t) => [back(LEFT, top, t), back(end, top, t), back(end, bottom, t)])),
    sheets(spans, top, ["S", S, tall(S)], across, touched),
  ];
}

const describe = (names, sizes) =>
  names.map((name) => `${name} = ${exact(sizes[name])}`).join(", ");

/** `copies` blocks [B, S, last] side by side, which together are `span` pixels wide. */
function blocks({ sizes, room, touched }, names, { span, copies = 1 }) {
  const last = names.length > 2 ? names.at(-1) : undefined;
  const [depth, height] = [deep(sizes.B), tall(sizes.S)];
  // The front starts at 0 and the view above it, so that a change of B leaves the front as it is.
  const [top, above, gap] = [0, Math.round(depth * RISE + 9), 2.5];
  const shown = Math.min(copies, MOST_HEADS);
  const width = Math.max(span / copies, 1.5);
  // Where they do not fit side by side, they overlap like a hand of cards.
  const pitch = Math.min(width + gap, (room - LEFT - depth - width - 6) / Math.max(shown - 1, 1));
  const starts = range(shown).map((i) => LEFT + i * pitch);
  const spans = starts.map((x, i) => [x, x + (i < shown - 1 ? Math.min(width, pitch) : width)]);
  const right = spans.at(-1)[1];
  const across = [last, Math.min(width, pitch) >= 2 * sizes[last] ? sizes[last] : 1];
  const bottom = top + height;
  const heads = names.includes("Nh");
  const total = above + Math.round(bottom + (last ? FOOT : 6)); // a fraction would rescale it all
  const count = Math.max(right, LEFT + width / 2 + 36);
  return drawing(
    room,
    total,
    say("A block with {sizes}.", { sizes: describe([...new Set(names)], sizes) }),
    { viewBox: `0 ${-above} ${room} ${total}` },
    s("g", { "data-tip": describe(names, sizes) }, solids(spans, top, sizes, across, touched)),
    rim("B", [[[LEFT, top], [LEFT + depth, top - depth * RISE]]], touched),
    letter("B", LEFT + depth / 2 - 6, top - depth * RISE / 2, "end"),
    letter("S", LEFT - 6, top + height / 2 + 6, "end"),
    last && letter(last, LEFT + width / 2, bottom + 15),
    heads && letter("Nh", count + depth + 4, bottom + 15, "end"),
    heads &&
      rim(
        "Nh",
        [[
          LEFT + width / 2 + 3 + textWidth("Dh", LETTER_FONT) / 2,
          count + depth + 1 - textWidth("Nh", LETTER_FONT),
        ].map((x) => [x, bottom + 10])],
        touched,
      ),
  );
}

/** The picture of a tensor whose axes are `names`. */
export function tensorPicture(view, names) {
  const { sizes, room } = view;
  if (names.length === 2) return blocks(view, names, { span: 4 });
  if (names.length === 3) return blocks(view, names, { span: wide(sizes[names[2]], room) });
  const span = names[3] === "S" ? tall(sizes.S) * sizes.Nh : wide(sizes.H, room);
  return blocks(view, names, { span, copies: sizes.Nh });
}

/** X [BS,H] times W [H,V], in `width` pixels. H is equally long in both, since they must match. */
export function productPicture({ sizes: { B, S, H, V }, room, touched }, width) {
  const fit = Math.min(1, (width - LEFT - 60) / (wide(H, room) + wide(V, room)));
  const rows = ["BS", B * S, Math.min(tall(S) * B, tall(S) + 2.5 * deep(B))];
  const [inner, columns] = [["H", H, fit * wide(H, room)], ["V", V, fit * wide(V, room)]];
  const middle = 4 + Math.max(rows[2], inner[2]) / 2;
  const matrix = (name, x, down, across) =>
    s("g", {
      "data-tip": say("{matrix}: {rows} rows, {columns} columns", {
        matrix: name,
        rows: exact(down[1]),
        columns: exact(across[1]),
      }),
    }, [
      sheets([[x, x + across[2]]], middle - down[2] / 2, down, across, touched),
      letter(down[0], x - 5, middle + 5, "end"),
      letter(across[0], x + across[2] / 2, middle + down[2] / 2 + 15),
    ]);
  return drawing(
    width,
    Math.round(2 * middle + FOOT - 4),
    say("A matrix of {BS} rows and {H} columns, times one of {H} rows and {V} columns.", {
      BS: B * S,
      H,
      V,
    }),
    {},
    matrix("X", LEFT, rows, inner),
    s("text", { x: tenths(LEFT + inner[2] + 12), y: tenths(middle + 5) }, "×"),
    matrix("W", LEFT + inner[2] + 52, inner, columns),
  );
}
