// One square view of the plane, showing a grid and a cup after they have passed through a function.
import { drawing, range, s } from "../kit/dom.js";
import { colour, tint } from "../kit/labels.js";

const STEPS = 40; // along each line, so that a bend shows

const segment = ([ax, ay], [bx, by]) =>
  range(STEPS + 1).map((i) => [ax + (bx - ax) * i / STEPS, ay + (by - ay) * i / STEPS]);
const curve = (point) => range(STEPS + 1).map((i) => point(i / STEPS));
const arc = (x, y, wide, high, from, turn) =>
  curve((t) => [x + wide * Math.cos(from + turn * t), y + high * Math.sin(from + turn * t)]);

/** The grid's lines, each as evenly spaced points. They cover the square from −1 to 1. */
export const GRID = range(9).map((i) => i / 4 - 1)
  .flatMap((at) => [segment([at, -1], [at, 1]), segment([-1, at], [1, at])]);

const BOWL = [
  ...segment([0.45, 0.3], [-0.65, 0.3]),
  ...arc(-0.1, 0.3, 0.55, 0.95, Math.PI, Math.PI),
];
const STROKES = [
  arc(0.4, -0.07, 0.33, 0.22, 1.4, -3.25),
  segment([-0.7, -0.72], [0.5, -0.72]),
  ...[-0.3, 0.1].map((x) => curve((t) => [x + 0.06 * Math.sin(6.3 * t), 0.45 + 0.4 * t])),
];
const BORDER = [[-1, -1], [1, -1], [1, 1], [-1, 1]]
  .flatMap((corner, i, all) => segment(corner, all[(i + 1) % 4]));

/** A view `size` pixels wide, of the plane from −`reach` to `reach`. */
export function view(size, reach) {
  const unit = size / 2 / reach;
  const pixel = ([x, y]) => [size / 2 + x * unit, size / 2 - y * unit];
  const path = (points) => `M${points.map((p) => pixel(p).map((n) => n.toFixed(1))).join("L")}`;
  const line = (points, hue, more) =>
    s("path", { d: path(points), fill: "none", stroke: colour(hue), ...more });

  function scene(move) {
    const moved = (points) => path(points.map(move));
    const ink = { stroke: "var(--t2l-ink)", "stroke-width": 2, "stroke-linejoin": "round" };
    return [
      s("path", { d: moved(BORDER), style: `fill:${tint("grey", 12)}` }),
      s("path", { d: GRID.map(moved).join(""), class: "t2l-mesh" }),
      s("path", { d: `${moved(BOWL)}Z`, ...ink, fill: "var(--t2l-ink)", "fill-opacity": 0.16 }),
      s("path", { d: STROKES.map(moved).join(""), ...ink, fill: "none" }),
    ];
  }

  function axes(letter) {
    const ticks = [-2, -1, 1, 2].filter((n) => Math.abs(n) < reach).flatMap((n) => [
      [[n, -3 / unit], [n, 3 / unit]],
      [[-3 / unit, n], [3 / unit, n]],
    ]);
    const lines = [[[-reach, 0], [reach, 0]], [[0, -reach], [0, reach]], ...ticks];
    const name = { class: "t2l-tick", "text-anchor": "end" };
    return [
      s("path", { d: lines.map(path).join(""), class: "t2l-axis", "stroke-opacity": 0.5 }),
      s("text", { ...name, x: size - 4, y: size / 2 - 6 }, `${letter}₀`),
      s("text", { ...name, x: size / 2 - 6, y: 14 }, `${letter}₁`),
    ];
  }

  function arrow(from, to, hue) {
    const [[ax, ay], [bx, by]] = [pixel(from), pixel(to)];
    const turn = Math.atan2(by - ay, bx - ax) * 180 / Math.PI;
    const transform = `translate(${bx},${by}) rotate(${turn})`;
    return [
      line([from, to], hue, { "stroke-width": 2.5 }),
      s("path", { d: "M2,0L-9,5V-5Z", transform, fill: colour(hue) }),
    ];
  }

  /** The point of the plane under the pointer. */
  function pointed({ currentTarget, clientX, clientY }) {
    const { left, top } = currentTarget.ownerSVGElement.getBoundingClientRect();
    return [(clientX - left - size / 2) / unit, (size / 2 - clientY + top) / unit];
  }

  const frame = (label, attributes, ...inside) => drawing(size, size, label, attributes, inside);
  return { size, reach, pixel, pointed, line, scene, axes, arrow, frame };
}
