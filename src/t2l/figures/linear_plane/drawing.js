import { button, choice, numberBox } from "../kit/controls.js";
import { arrowKeys, clamp, h, s } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { rounded } from "../../text/js/units.js";
import { amount, axis, colour, note, verdict } from "../kit/labels.js";
import { GRID, view } from "./panel.js";
import { sentences } from "../kit/sentences.js";
import { say, toSay } from "../../text/js/messages.js";

const [INPUT_HUES, BIAS_HUE, ZERO_HUE] = [["blue", "green"], "orange", "pink"];
const BETWEEN = {
  nothing: (y) => y,
  ReLU: (y) => Math.max(y, 0),
  GELU: (y) => y / 2 * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (y + 0.044715 * y ** 3))),
};
const PRESETS = [ // the values are those of TRAITS
  [toSay("Leave alone"), [1, 0, 0, 1, 0, 0]],
  [toSay("Turn"), [0.8, -0.6, 0.6, 0.8, 0, 0]],
  [toSay("Mirror"), [-1, 0, 0, 1, 0, 0]],
  [toSay("Squash"), [1, 1, 0.5, 0.5, 0, 0]],
];
const TRAITS = ["w00", "w01", "w10", "w11", "b0", "b1"];
const VISIBLE = 0.005; // the least bend worth reporting

const linear = ({ weight, bias }) => (x) =>
  weight.map((row, o) => row[0] * x[0] + row[1] * x[1] + bias[o]);
const minus = (a, b) => a.map((n, i) => n - b[i]);
const short = (n) => rounded(Math.round(n * 100) / 100);

/** How far any point of the grid lands from its place on a straight, evenly spaced line. */
function bend(move) {
  const strays = GRID.flatMap((line) => {
    const points = line.map(move);
    const span = minus(points.at(-1), points[0]);
    return points.map((point, i) => {
      const even = span.map((n) => n * i / (points.length - 1));
      return Math.hypot(...minus(minus(point, points[0]), even));
    });
  });
  return Math.max(...strays);
}

function controls(fig) {
  const box = (name, hue, spoken) =>
    numberBox(fig, name, {
      step: 0.1,
      style: `color:${colour(hue)}`,
      called: `“${spoken}”`,
      "aria-label": spoken,
    });
  const row = (o) => [
    h("span", { class: "t2l-label" }, `y${"₀₁"[o]}`),
    INPUT_HUES.map((hue, i) =>
      box(`w${o}${i}`, hue, say("weight from input {i} to output {o}", { i, o }))
    ),
    box(`b${o}`, BIAS_HUE, say("bias of output {o}", { o })),
  ];
  const preset = ([label, values]) =>
    button(
      say(label),
      () => fig.set(Object.fromEntries(TRAITS.map((name, i) => [name, values[i]]))),
    );
  const options = [["nothing", say("nothing")], ["ReLU", "ReLU"], ["GELU", "GELU"]];
  return h("div", { class: "t2l-row" }, [
    h("div", { class: "t2l-numbers" }, [
      h("span", { class: "t2l-label t2l-over-weight" }, say("weight [out, in]")),
      h("span", { class: "t2l-label" }, say("bias")),
      [0, 1].map(row),
    ]),
    h("div", { class: "t2l-switches" }, [
      h("div", { class: "t2l-group" }, PRESETS.map(preset)),
      choice(fig, "between", { label: say("Between the layers"), options }),
    ]),
  ]);
}

/**
 * A dot at `origin` plus the two named traits, which the pointer or the arrow keys move.
 * `label(values)` is what a screen reader says of it.
 */
function handle(fig, plane, { names, origin, hue, label }) {
  const now = names.map(fig.get);
  const go = (values) => {
    const within = (name, i) => {
      const { min, max } = fig.limits[name];
      return [name, clamp(Math.round(values[i] * 10) / 10, min, max) + 0];
    };
    fig.set(Object.fromEntries(names.map(within)));
  };
  const [x, y] = plane.pixel(now.map((n, i) => n + origin[i]))
    .map((n) => clamp(n, 8, plane.size - 8));
  return s("g", {
    class: "t2l-handle",
    "data-handle": names[0],
    role: "application",
    "aria-label": label(now.join(", ")),
    transform: `translate(${x},${y})`,
    ...arrowKeys((down, right) => go([now[0] + right / 10, now[1] - down / 10])),
    onpointerdown: ({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId),
    onpointermove: (event) => {
      if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
      go(minus(plane.pointed(event), origin));
    },
  }, [
    s("circle", { r: 17, fill: colour(hue), "fill-opacity": 0.16 }),
    s("circle", { r: 6.5, fill: colour(hue), class: "t2l-mark" }),
  ]);
}

/** Where the steps along each input axis land. */
const arrows = (plane, move) =>
  [[1, 0], [0, 1]].map((step, i) => plane.arrow(move([0, 0]), move(step), INPUT_HUES[i]));
const zeroLine = (plane, ends) =>
  plane.line(ends, ZERO_HUE, { "stroke-width": 2, "stroke-dasharray": "6 4" });

/** Two far points of the line on which output 0 is zero. There is none if its row is all zeros. */
function hyperplane({ weight: [[a, b]], bias: [c] }) {
  const length = Math.hypot(a, b);
  if (length === 0) return undefined;
  const [nx, ny, away] = [a / length, b / length, -c / length];
  return [-9, 9].map((t) => [nx * away - ny * t, ny * away + nx * t]);
}

function panels(fig, first, both) {
  // On a phone the input and the result stand above the dots, where no finger hides them.
  const inLine = fig.width >= 560;
  const size = Math.floor(inLine ? (fig.width - 24) / 3 : Math.min((fig.width - 12) / 2, 200));
  const [plane, dragged] = [size, inLine ? size : Math.min(fig.width, 250)].map((n) =>
    view(n, 2.3)
  );
  const { between } = fig.state();
  const [same, one, zero] = [(x) => x, linear(first), hyperplane(first)];
  const column = (i) => ({
    names: [`w0${i}`, `w1${i}`],
    origin: first.bias,
    hue: INPUT_HUES[i],
    label: (values) =>
      say("Column {i} of the weight: {values}. The arrow keys move it.", { i, values }),
  });
  const bias = {
    names: ["b0", "b1"],
    origin: [0, 0],
    hue: BIAS_HUE,
    label: (values) => say("The bias: {values}. The arrow keys move it.", { values }),
  };
  const third = between === "nothing"
    ? say("3. After a second layer")
    : say("3. After {between} and a second layer", { between });
  const panel = ({ frame }, title, attributes, ...inside) =>
    h("div", {}, h("div", { class: "t2l-label" }, title), frame(title, attributes, inside));
  return h("div", { class: `t2l-planes ${inLine ? "" : "t2l-two-rows"}` }, [
    panel(plane, say("1. The input x"), {}, [
      plane.scene(same),
      plane.axes("x"),
      s("g", {}, zero && zeroLine(plane, zero)),
      arrows(plane, same),
    ]),
    panel(dragged, say("2. After the layer: drag the dots"), { role: "group" }, [
      dragged.scene(one),
      dragged.axes("y"),
      zeroLine(dragged, [[0, -dragged.reach], [0, dragged.reach]]),
      arrows(dragged, one),
      [bias, column(0), column(1)].map((part) => handle(fig, dragged, part)),
    ]),
    panel(plane, third, {}, [
      plane.scene(both),
      plane.axes("z"),
      between === "nothing" && arrows(plane, both),
    ]),
  ]);
}

/** The one layer that does what `move` does, read off from where three points land. */
function asOneLayer(move) {
  const bias = move([0, 0]);
  const columns = [[1, 0], [0, 1]].map((step) => minus(move(step), bias));
  const list = (items) => ["[", items[0], ", ", items[1], "]"];
  const cell = (hue, name, value) => axis(hue, amount(name, value, short));
  const row = (o) => list(columns.map((c, i) => cell(INPUT_HUES[i], `w${o}${i}`, c[o])));
  const code = (parts) => h("span", { class: "t2l-shape" }, parts);
  return {
    weight: code(list([row(0), row(1)])),
    bias: code(list(bias.map((n, o) => cell(BIAS_HUE, `b${o}`, n)))),
  };
}

/** Whether the two layers together keep the grid straight. */
function outcome(both, between) {
  const bent = bend(both);
  if (bent > VISIBLE) {
    return sentences(
      h("b", {}, say("Bent.")),
      say(
        "After {between}, points of the grid lie up to {distance} from their places on a " +
          "straight, even line.",
        { between, distance: amount("bend", bent, short) },
      ),
      say("No single linear layer can do that."),
    );
  }
  if (between === "nothing") {
    return sentences(
      h("b", {}, say("Straight.")),
      say(
        "The two layers act as one, with the weight {weight} and the bias {bias}.",
        asOneLayer(both),
      ),
    );
  }
  return sentences(
    h("b", {}, say("Straight, for now.")),
    say("No line of the grid crosses the place where {between} bends.", { between }),
  );
}

function draw(fig) {
  const { w00, w01, w10, w11, b0, b1, between } = fig.state();
  const first = { weight: [[w00, w01], [w10, w11]], bias: [b0, b1] };
  const both = (x) => linear(fig.constants.second)(linear(first)(x).map(BETWEEN[between]));
  const flat = Math.abs(w00 * w11 - w01 * w10) < 1e-9;
  return [
    panels(fig, first, both),
    verdict(sentences(
      flat && say(
        "The columns are parallel, so the plane is squashed flat, and no later layer can restore it.",
      ),
      outcome(both, between),
    )),
    note(sentences(
      say("Drag a dot, or reach it with Tab and use the arrow keys."),
      say("Each arrow is a column of the stored weight."),
      say("On the dashed line ({line}) the first output, y₀, is zero.", {
        line: axis(ZERO_HUE, "╍╍"),
      }),
      say("The ticks are 1 apart."),
    )),
  ];
}

export default figure({ controls, draw });
