// What a model costs at a given B and S: the twin of t2l/ledger/costs.py. Every formula comes from
// `spec` (t2l.ledger.export), and every number is a BigInt.
import { say, together } from "../../text/js/messages.js";
import { cacheRates, cacheTerms } from "./cache.js";
import { deriveSizes, rowsOf } from "./rows.js";
import { evaluate } from "./expressions.js";
import { Refusal, setTo } from "./errors.js";
import { largestThatFits } from "./fit.js";
import { asPublished } from "./plans/stored.js";
import { quoteValue, typedSize } from "./checks.js";

const sumOver = (rows, key) => rows.reduce((total, row) => total + row[key], 0n);

function ledgerStage(title, rows) {
  return {
    title: say(title),
    rows,
    parameters: sumOver(rows, "parameters"),
    flops: sumOver(rows, "flops"),
    result_bytes: rows.reduce(
      (most, row) => (row.result_bytes > most ? row.result_bytes : most),
      0n,
    ),
  };
}

function storedIfKnown(spec, model) {
  try {
    return model.quantization ? asPublished(spec, model).bytes : null;
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

/**
 * The ledger of one forward pass. Settings are B, S, dtype and the savings in `spec.options`. With
 * `stretch`, a position table that is too short for S is lengthened, where it would be refused.
 * With `expanded`, quantised weights have to fit in the dtype.
 */
export function cost(spec, model, settings = {}) {
  const { dtype = "bf16", stretch = false, expanded = false } = settings;
  if (!Object.hasOwn(spec.dtypes, dtype)) {
    const known = Object.keys(spec.dtypes).sort().join(", ");
    const value = quoteValue(dtype);
    throw new Refusal(say("dtype {value} is not known. Choose from {known}.", { value, known }));
  }
  const { P } = model.sizes;
  const B = typedSize("B", settings.B ?? 1, spec.limits.size);
  const S = typedSize(
    "S",
    settings.S ?? (P && P < spec.default_S ? P : spec.default_S),
    spec.limits.size,
  );
  const given = { B, S, b: BigInt(spec.dtypes[dtype]) };
  for (const option of spec.options) given[option] = BigInt(Boolean(settings[option]));
  const notes = [...model.notes];
  if (P && S > P) {
    const slots = { S, P, model: model.title };
    const past = say(
      "S={S} is past the position table of {model}, which holds {P} positions.",
      slots,
    );
    if (!stretch) {
      const cure = say("Use S={P} or less.", { P });
      throw new Refusal(together(past, cure), [setTo("S", P)]);
    }
    const lengthened = say("The table is lengthened to match.");
    notes.push(together(past, lengthened));
    given.P = S;
  }

  const rates = cacheRates(spec, cacheTerms(spec, model), dtype);
  const sizes = deriveSizes(spec, { ...model.sizes, ...given, ...rates });
  const stored_bytes = storedIfKnown(spec, model);
  const quantised = Boolean(model.quantization);
  const scope = { ...sizes, quantised, expanded, sized: stored_bytes !== null };
  for (const [rule, note] of spec.notes) {
    if (evaluate(rule, scope)) notes.push(say(note, sizes));
  }
  const groups = model.groups.map((group) => deriveSizes(spec, { ...group.sizes, ...given }));
  const rows = rowsOf(spec, sizes, groups);
  const parameters = sumOver(rows, "parameters");
  const result = {
    architecture: model,
    sizes,
    dtype,
    notes,
    rows,
    row: Object.fromEntries(rows.map((row) => [row.name, row])),
    stages: {},
    parameters,
    active_parameters: sumOver(rows, "active_parameters"),
    forward_flops: sumOver(rows, "flops"),
    training_flops: sumOver(rows, "training_flops"),
    weights_bytes: parameters * sizes.b,
    stored_bytes,
    expanded,
  };
  for (const [name, title] of spec.stages) {
    result.stages[name] = ledgerStage(title, rows.filter((row) => row.stage === name));
  }
  for (const [name, rule] of Object.entries(spec.bytes)) result[name] = evaluate(rule, sizes);
  return result;
}

/** The bytes that a pass holds beside the weights. */
export function passBytes(spec, sizes) {
  return evaluate(["+", ...Object.values(spec.bytes)], deriveSizes(spec, sizes));
}

/** The largest B and the largest S at which the pass that `cost` returned fits in `memory` bytes. */
export function fitInMemory(spec, ledger, memory) {
  const { sizes, expanded, stored_bytes } = ledger;
  const weights_bytes = expanded || stored_bytes === null ? ledger.weights_bytes : stored_bytes;
  const needed = (changes) => weights_bytes + passBytes(spec, { ...sizes, ...changes });
  const largest = (axis, limit) => largestThatFits((n) => needed({ [axis]: n }) <= memory, limit);
  return {
    memory_bytes: memory,
    needed_bytes: needed({}),
    fits: needed({}) <= memory,
    largest_B: largest("B", spec.limits.size),
    largest_S: largest("S", sizes.P || spec.limits.size),
    leaves_out: say(spec.leaves_out),
    weights_bytes,
  };
}
