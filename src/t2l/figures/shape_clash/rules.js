// PyTorch's rules for two shapes, and its messages read backwards. Both give a finding:
//   {kind: "matrices", rows, features, takes, gives, shape?}   one matmul
//   {kind: "batches", stacks: [a, b], features, takes, rows?, gives?}   a stack of matmuls
//   {kind: "broadcast", a, b, first, leading?}   sizes lined up from the right; null is no axis
// with `error`, PyTorch's words, or else `result`, a shape.
import { range } from "../kit/dom.js";
import { exact } from "../../text/js/units.js";
import { Refusal } from "../../ledger/js/errors.js";

const MOST_AXES = 5;
const LARGEST = 2 ** 31;

export const product = (sizes) => sizes.reduce((total, size) => total * size, 1);
export const agree = (a, b) => a === b || (a ?? 1) === 1 || (b ?? 1) === 1;

function drawable(...sizes) {
  if (sizes.every((size) => size <= LARGEST)) return;
  throw new Refusal(`The figure takes sizes up to ${exact(LARGEST)}, flattened axes included.`);
}

/** "2, 8, 3", "[2 8 3]", "2x8x3" or "torch.Size([2, 8, 3])". */
export function readShape(name, text) {
  const parts = text.replace("torch.Size", "").split(/[\s,，x×()[\]]+/).filter(Boolean);
  if (parts.length < 1 || parts.length > MOST_AXES || !parts.every((p) => /^0*[1-9]\d*$/.test(p))) {
    throw new Refusal(
      `${name} must be 1 to ${MOST_AXES} whole numbers above 0, such as 2, 8, 3; ` +
        `it is ${text.trim().slice(0, 40) || "empty"}.`,
    );
  }
  const shape = parts.map(Number);
  drawable(...shape, product(shape.slice(0, -1)));
  return shape;
}

function add(left, right) {
  const length = Math.max(left.length, right.length);
  const [a, b] = [left, right].map((one) => [...range(length - one.length).fill(null), ...one]);
  const at = a.findLastIndex((size, i) => !agree(size, b[i]));
  const finding = { kind: "broadcast", a, b, first: 0 };
  if (at < 0) return { ...finding, result: a.map((size, i) => Math.max(size, b[i])) };
  const error = `The size of tensor a (${a[at]}) must match the size of tensor b (${b[at]}) ` +
    `at non-singleton dimension ${at}`;
  return { ...finding, error };
}

function linear(shape, right) {
  if (right.length !== 2) {
    throw new Refusal("The layer needs two numbers, in_features and out_features, such as 8, 16.");
  }
  const [rows, features, [takes, gives]] = [product(shape.slice(0, -1)), shape.at(-1), right];
  const finding = { kind: "matrices", rows, features, takes, gives, shape };
  if (features === takes) return { ...finding, result: [...shape.slice(0, -1), gives] };
  const sizes = `${rows}x${features} and ${takes}x${gives}`;
  return { ...finding, error: `mat1 and mat2 shapes cannot be multiplied (${sizes})` };
}

function matmul(left, right) {
  if (left.length < 2 || right.length < 2) {
    throw new Refusal("Give a and b two axes or more. Write a vector as a row, 1, 8, or a column.");
  }
  if (right.length === 2) return linear(left, right);
  const leading = add(left.slice(0, -2), right.slice(0, -2));
  if (leading.error) return { ...leading, leading: true };
  const [[rows, features], [takes, gives]] = [left.slice(-2), right.slice(-2)];
  const n = product(leading.result);
  drawable(n);
  const finding = { kind: "batches", stacks: [n, n], rows, features, takes, gives };
  if (features === takes) return { ...finding, result: [...leading.result, rows, gives] };
  const error = "Expected size for first two dimensions of batch2 tensor to be: " +
    `[${n}, ${features}] but got: [${n}, ${takes}].`;
  return { ...finding, error };
}

export const RULES = { linear, matmul, add };

const READERS = {
  matrices: (rows, features, takes, gives) =>
    features !== takes && { rows, features, takes, gives },
  batches: (n, features, m, takes) =>
    (n !== m || features !== takes) && { stacks: [n, m], features, takes },
  broadcast: (a, b, first) => !agree(a, b) && { a: [a], b: [b], first },
};

/** The finding in a message or a whole traceback, however its lines were wrapped. */
export function readMessage(patterns, message) {
  const text = message.replace(/\s+/g, " ");
  for (const [kind, pattern] of Object.entries(patterns)) {
    const match = text.match(pattern);
    if (!match) continue;
    const numbers = match.slice(1).map(Number);
    drawable(...numbers);
    const finding = READERS[kind](...numbers);
    if (finding) return { kind, ...finding, error: match[0] };
    throw new Refusal("Those sizes fit, so PyTorch did not write this. Was a number changed?");
  }
  throw new Refusal(
    "Paste an error that contains “mat1 and mat2 shapes cannot be multiplied”, “batch2 tensor” " +
      "or “must match the size of tensor b”, with its numbers.",
  );
}
