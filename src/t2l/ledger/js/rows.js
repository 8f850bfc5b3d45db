// The ledger's rows with their sizes filled in: the twin of t2l/ledger/rows.py and records.py.
import { say } from "../../text/js/messages.js";
import { evaluate } from "./expressions.js";

/** The sizes, with those that follow from B, S and the options. */
export function deriveSizes(spec, given) {
  const sizes = { ...given };
  for (const [name, rule] of spec.derived) sizes[name] = evaluate(rule, sizes);
  return sizes;
}

const factored = new Map();

/** "B·S H" is [["B", "S"], ["H"]]. The ledger has a few dozen shapes, and each is read once. */
function axesOf(shape) {
  if (!factored.has(shape)) factored.set(shape, shape.split(" ").map((axis) => axis.split("·")));
  return factored.get(shape);
}

function ledgerShape(spec, shape, sizes) {
  const shownAs = (symbol) =>
    spec.stand_ins[symbol]?.find((other) => evaluate(other, sizes) === sizes[symbol]) ?? symbol;
  const axes = axesOf(shape);
  return {
    axes: axes.map((factors) => factors.map(shownAs).join("·")),
    sizes: axes.map((factors) => evaluate(["*", ...factors], sizes)),
  };
}

function ledgerRow(spec, row, sizes, repeat) {
  const [parameters, idle, flops] = [row.parameters, row.idle_parameters, row.flops]
    .map((formula) => evaluate(formula, sizes));
  return {
    name: row.name,
    title: say(row.title),
    stage: row.stage,
    repeat,
    operands: row.operands.map((operand) => ledgerShape(spec, operand, sizes)),
    result: ledgerShape(spec, row.result, sizes),
    weight: row.weight ? ledgerShape(spec, row.weight, sizes) : null,
    parameters: repeat * parameters,
    active_parameters: repeat * (parameters - idle),
    flops: repeat * flops,
    training_flops: repeat * flops * BigInt(spec.training_factor),
    parameters_each: parameters,
    flops_each: flops,
    result_bytes: evaluate(row.result_bytes, sizes),
  };
}

/** A model's rows. Groups of layers share a row wherever their shapes agree. */
export function rowsOf(spec, whole, groups) {
  return spec.rows.flatMap((row) => {
    const alike = new Map();
    for (const sizes of row.in_layers ? groups : [whole]) {
      const repeat = evaluate(row.repeat, sizes);
      if (!repeat) continue;
      const key = groups.length > 1 && // a lone group has none to be told from
        String(row.operands.map((shape) => ledgerShape(spec, shape, sizes).sizes));
      const [first, before] = alike.get(key) ?? [sizes, 0n];
      alike.set(key, [first, before + repeat]);
    }
    return [...alike.values()].map(([sizes, repeat], i) =>
      ledgerRow(spec, { ...row, name: i ? `${row.name}_${i + 1}` : row.name }, sizes, repeat)
    );
  });
}

/** A row's name, without the number that tells rows of one operation apart. */
export const operationOf = (row) => row.name.replace(/_\d+$/, "");
