import { choice, textBox } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { amount, axis, note, prose, verdict } from "../kit/labels.js";
import { alignment, HUES, operands } from "./pictures.js";
import { agree, product, readMessage, readShape, RULES } from "./rules.js";

const MODES = { message: "Paste an error", linear: "nn.Linear", matmul: "a @ b", add: "a + b" };
const listed = (shape) => `[${shape.join(", ")}]`;
const namesIn = (mode) =>
  mode === "linear"
    ? ["The input's shape", "in_features, out_features"]
    : ["The shape of a", "The shape of b"];

function controls(fig) {
  const mode = fig.get("mode");
  const line = (name, label, placeholder) => textBox(fig, name, { label, rows: 1, placeholder });
  const [left, right] = namesIn(mode);
  const boxes = mode === "message"
    ? [
      textBox(fig, "message", { label: "The error, or its whole traceback", rows: 3 }),
      line("input_shape", "The input's shape, if you know it", "such as 2, 2, 8"),
    ]
    : [line("left", left), line("right", right)];
  return [
    choice(fig, "mode", { options: Object.entries(MODES) }),
    h("div", { class: `t2l-wide ${mode === "message" ? "" : "t2l-pair"}` }, boxes),
  ];
}

function find(fig) {
  const { mode, message, input_shape, left, right } = fig.state();
  if (mode !== "message") {
    const names = namesIn(mode);
    return RULES[mode](readShape(names[0], left), readShape(names[1], right));
  }
  const finding = readMessage(fig.constants.patterns, message);
  if (finding.kind !== "matrices" || !input_shape.trim()) return finding;
  const shape = readShape("The input's shape", input_shape);
  const fits = product(shape.slice(0, -1)) === finding.rows && shape.at(-1) === finding.features;
  return { ...finding, [fits ? "shape" : "otherShape"]: shape };
}

/** `[[name, size, meaning], ...]` as a list with each number in its colour. */
function meanings(items) {
  const item = ([name, size, meaning]) => [
    h("dt", {}, axis(HUES[name.split(" ")[0]], amount(name, size, String))),
    h("dd", {}, prose(meaning)),
  ];
  return h("dl", {}, items.map(item));
}

function cure({ features, takes, gives, shape = [] }) {
  const at = shape.slice(0, -1).indexOf(takes, 1);
  if (at > 0) {
    return `Axis ${at} has size ${takes}. If the features are there, move them last with ` +
      `\`x.movedim(${at}, -1)\`; a reshape would scramble them.`;
  }
  if (shape.length > 2 && product(shape.slice(1)) === takes) {
    return `The axes after the first hold ${takes} numbers: is \`x.flatten(1)\` missing?`;
  }
  if (gives === features) {
    return `Its other size is ${gives}: is a transpose missing, or are the two swapped?`;
  }
  return `Give it ${takes} features, or build it with \`in_features=${features}\`.`;
}

function matrices(fig, finding) {
  const { rows, features, takes, gives, shape, otherShape, error } = finding;
  let origin = "Any leading axes are flattened into this one number: for `[B,S,H]` it is `B·S`.";
  if (shape) {
    origin = shape.length > 2
      ? `The leading axes of ${listed(shape)} were flattened: ${shape.slice(0, -1).join("×")}.`
      : "Their number never causes this error.";
  }
  const said = error
    ? `The input has ${features} features and the layer takes ${takes}. ${cure(finding)}`
    : `The inner sizes agree, so it runs. Only you can know if those ${takes} are the features.`;
  return [
    operands(fig.width, finding),
    meanings([
      ["rows", rows, `rows of input. ${origin}`],
      ["features", features, "features in each row: the input's last axis."],
      ["takes", takes, "features that the layer expects: its `in_features`."],
      ["gives", gives, "features that it returns: its `out_features`."],
    ]),
    verdict(prose(said)),
    otherShape &&
    note(`${listed(otherShape)} does not flatten to ${rows}x${features}, so it is left out.`),
  ];
}

function batches(fig, finding) {
  const { stacks: [n, m], features, takes, error } = finding;
  const said = [
    n !== m && `The stacks must be equally high, and they are ${n} and ${m}.`,
    features !== takes &&
    `Rows of ${features} meet columns of ${takes}. If this is \`q @ k\`, it should be ` +
      "`q @ k.transpose(-2, -1)`.",
    !error && "Each matrix on the left is multiplied by its partner on the right.",
  ];
  return [
    operands(fig.width, finding),
    meanings([
      ["stacks left", n, "matrices on the left: all axes but the last two, flattened."],
      ["features", features, "columns in each: the left tensor's last axis."],
      ["stacks right", m, "matrices on the right."],
      ["takes", takes, "rows in each: the right tensor's last axis but one."],
    ]),
    verdict(prose(said.filter(Boolean).join(" "))),
  ];
}

function broadcast(fig, finding) {
  const { a, b, first, leading, result } = finding;
  const at = a.findLastIndex((size, i) => !agree(size, b[i]));
  const grows = (shape) => result.some((size, i) => size > (shape[i] ?? 1));
  let said = "It runs. Wherever a size is 1 or missing, the same numbers are used again.";
  if (!result) {
    said = `Axis ${first + at} is ${a[at]} in a and ${b[at]} in b. They must be equal, or one of ` +
      "them 1. To add an axis of size 1, index with `None`.";
  } else if (grows(a) && grows(b)) {
    said =
      "It runs, but both were stretched, and the result is larger than either. Was that meant?";
  }
  return [
    alignment(fig.width, finding),
    verdict(prose(said)),
    note(
      leading && "These are the axes before the last two, which a matmul broadcasts. ",
      "Shapes are lined up from the right, and axes are numbered along the longer one.",
    ),
  ];
}

function draw(fig) {
  const finding = find(fig);
  const { kind, error, result } = finding;
  const outcome = fig.get("mode") !== "message" && h(
    "p",
    { class: `t2l-code t2l-outcome ${error ? "t2l-raises" : ""}` },
    error ? `RuntimeError: ${error}` : `Result: ${listed(result)}`,
  );
  return [outcome, { matrices, batches, broadcast }[kind](fig, finding)];
}

export default figure({ controls, draw });
