// A tensor as PyTorch holds it: flat memory, a shape and strides. Each number is its first address.
import { range } from "../kit/dom.js";

const product = (sizes) => sizes.reduce((total, size) => total * size, 1);
const inOrder = (shape) => shape.map((_, i) => product(shape.slice(i + 1)));

/** The index of the nth element in reading order, the last axis running fastest. */
export const indexOf = ({ shape }, n) =>
  inOrder(shape).map((block, i) => Math.floor(n / block) % shape[i]);

export const addressOf = ({ strides }, index) =>
  index.reduce((sum, place, i) => sum + place * strides[i], 0);

/** The addresses in reading order. */
export const walk = (x) => x.memory.map((_, n) => addressOf(x, indexOf(x, n)));

export const isContiguous = (x) => walk(x).every((address, n) => address === n);

/** What `x` is after each of the figure's steps. */
export function stepsOf({ B, S, Nh, Dh, bug }) {
  const sizes = { B, S, Nh, Dh, H: Nh * Dh };
  const view = ({ memory }, ...axes) => {
    const shape = axes.map((name) => sizes[name]);
    return { memory, axes, shape, strides: inOrder(shape) };
  };
  const transpose = ({ memory, ...lists }) => {
    const swapped = Object.entries(lists).map(([key, [b, i, j, d]]) => [key, [b, j, i, d]]);
    return { memory, ...Object.fromEntries(swapped) };
  };
  const contiguous = (x) =>
    isContiguous(x) ? x : view({ memory: walk(x).map((address) => x.memory[address]) }, ...x.axes);
  const viewAs = (...axes) => [`x = x.view(${axes.join(", ")})`, (x) => view(x, ...axes)];
  const swap = ["x = x.transpose(1, 2)", transpose];
  const operations = [
    ["x  # [B, S, H]", () => view({ memory: range(B * S * Nh * Dh) }, "B", "S", "H")],
    viewAs("B", "S", "Nh", "Dh"),
    bug ? viewAs("B", "Nh", "S", "Dh") : swap,
    ["x = x.contiguous()", contiguous],
    bug ? viewAs("B", "S", "Nh", "Dh") : swap,
    ["x = x.reshape(B, S, H)", (x) => view(contiguous(x), "B", "S", "H")],
  ];
  let x;
  return operations.map(([code, operation]) => {
    const before = x;
    x = operation(x);
    return { code, x, copied: before !== undefined && before.memory !== x.memory };
  });
}
