// Walks through a training step and adds up what it holds: the twin of ../../plans/train_memory.py.
import { evaluate } from "../expressions.js";
import { sumOf } from "./train_outline.js";

const totalOf = (terms) => sumOf(Object.values(terms), (amount) => amount);
/** The first of the largest, as Python's `max` gives. */
const largest = (items, key) => items.reduce((most, one) => (key(one) > key(most) ? one : most));
const fullestMoment = (moments) => largest(moments, (moment) => moment.total_bytes);

/** `sizes` and `more`, with the value of each formula. It inherits, since a copy would be slow. */
function withValues(sizes, more, formulas = []) {
  // An object that starts with no prototype is a hash table in V8, and takes new names far sooner.
  const own = Object.assign(Object.setPrototypeOf(Object.create(null), sizes), more);
  for (const [name, formula] of formulas) own[name] = evaluate(formula, own);
  return own;
}

function addTerm(terms, name, amount) {
  terms[name] = (terms[name] ?? 0n) + amount;
}

/** The input, a layer or the output: what it leaves behind, and its fullest instants. */
function placeOf(formulas, steps, sizes, checkpointed = false) {
  const [saved, forward, backward] = [{}, [{ kept: 0n, working: 0n, here: 0n }], []];
  const usual = withValues(sizes, {}, formulas.defaults);
  let trained = 0n;
  for (const [step, weights] of steps.filter(([{ when }]) => evaluate(when, sizes))) {
    const rule = formulas.rules[step.rule];
    const own = withValues(usual, weights, [...step.with, ...formulas.weights, ...rule.let]);
    for (const [term, formula] of rule.keeps) {
      addTerm(saved, term === "part" ? step.part : term, evaluate(formula, own));
    }
    trained += own.n_trained;
    const kept = totalOf(saved);
    if (rule.forward) forward.push({ kept, working: evaluate(rule.forward, own), here: 0n });
    backward.push([kept, evaluate(rule.backward, own), trained]);
  }
  const fullest = (instants) =>
    largest(instants, (x) => x.kept + x.working + x.here * sizes.lingers);
  const ahead = fullest(forward);
  const back = backward.map(([kept, working, below]) => ({ kept, working, here: trained - below }));
  // Under checkpointing, its backward pass starts with a second forward pass.
  if (checkpointed) back.push({ ...ahead, working: ahead.working + sizes.waiting });
  const leaves = checkpointed ? { inputs: saved.inputs } : saved;
  return { sizes, leaves, trained, forward: ahead, backward: fullest(back) };
}

/** The input, every layer and the output. Layers that are alike are worked out once. */
function placesOf(formulas, outline, sizes) {
  const layers = [];
  for (const group of outline.groups) {
    const alike = {};
    for (const number of group.numbers) {
      const first = BigInt(number === 0 && Boolean(sizes.lora || sizes.fsdp));
      const last = BigInt(number === Number(sizes.L) - 1 && Boolean(sizes.fsdp));
      const where = { ...group.sizes, first, last, input: 0n, output: 0n };
      layers[number] = alike[[first, last]] ??= placeOf(
        formulas,
        group.steps,
        withValues(sizes, where, formulas.layer),
        sizes.checkpointing,
      );
    }
  }
  return [
    placeOf(formulas, outline.input, withValues(layers[0].sizes, { input: 1n })),
    ...layers,
    placeOf(formulas, outline.output, withValues(layers.at(-1).sizes, { output: 1n })),
  ];
}

function momentOf(formulas, name, kind, around, more = {}) {
  const moment = formulas.moments[kind];
  const sizes = withValues(around, more, moment.let);
  const amounts = {
    weights_bytes: sizes.all_weights,
    gradients_bytes: evaluate(moment.gradients, sizes),
    optimizer_bytes: sizes.optimizer,
    activations_bytes: evaluate(moment.activations, sizes),
    temporary_bytes: evaluate(moment.temporary, sizes),
  };
  return { name, ...amounts, total_bytes: totalOf(amounts) };
}

/** The step's moments in their order, under settings that have been checked. */
export function stepMemory(spec, outline, { dtype, lora_targets, ...settings }) {
  const { formulas } = spec.train;
  const sizes = { ...outline.sizes, c: BigInt(spec.dtypes[dtype]) };
  sizes.every = BigInt(lora_targets === "all");
  for (const [name, value] of Object.entries(settings)) sizes[name] = BigInt(value);
  for (const [name, formula] of formulas.sizes) sizes[name] = evaluate(formula, sizes);
  const [places, L] = [placesOf(formulas, outline, sizes), Number(sizes.L)];
  const saved = {};
  for (const { leaves } of places) {
    for (const [name, amount] of Object.entries(leaves)) addTerm(saved, name, amount);
  }

  /** The fullest moment in these places, where 0 is the input and 1 the first layer. */
  const fullest = (name, kind, numbers) =>
    fullestMoment(numbers.map((k) =>
      momentOf(formulas, name, kind, places[k].sizes, {
        ...places[k][kind],
        below: sumOf(places.slice(0, k), ({ leaves }) => totalOf(leaves)),
        above: sumOf(places.slice(k + 1), ({ trained }) => trained),
        bottom: BigInt(k <= 1),
      })
    ));

  // Memory changes at a steady rate through layers that are alike, so it is most at their ends.
  const ends = outline.groups.flatMap((
    { numbers },
  ) => [...numbers.slice(0, 2), ...numbers.slice(-2)])
    .map((number) => number + 1).sort((a, b) => a - b);
  const moments = [
    momentOf(formulas, "start", "start", places[0].sizes),
    fullest("forward", "forward", [L, L + 1]),
    momentOf(formulas, "loss", "loss", places[L].sizes, { saved: totalOf(saved) }),
    fullest("backward_head", "backward", [L + 1]),
    fullest("backward_last", "backward", ends.filter((k) => 2 * k >= L + 1)),
    fullest("backward_first", "backward", ends.filter((k) => 2 * k <= L + 1)),
    fullest("backward_embedding", "backward", [0]),
    momentOf(formulas, "update", "update", sizes),
  ];
  return { sizes, saved, moments, activations: totalOf(saved), peak: fullestMoment(moments) };
}
