// Arithmetic in a floating-point format, given as its bits: `{exponent, fraction}`.

const topPower = ({ exponent }) => 2 ** (exponent - 1) - 1;

export const largest = (format) => (2 - 2 ** -format.fraction) * 2 ** topPower(format);

/** The distance between the format's numbers around x. Near zero it stops shrinking. */
export function gap(format, x) {
  const power = Math.max(Math.floor(Math.log2(Math.abs(x))), 1 - topPower(format));
  return 2 ** (power - format.fraction);
}

/** The nearest number of the format; a tie goes to the even one. PyTorch goes by way of fp32. */
export function store(format, value) {
  const x = Math.fround(value);
  if (!Number.isFinite(x)) return x;
  const step = gap(format, x);
  const steps = Math.abs(x) / step;
  const nearest = (steps % 2 === 0.5 ? Math.floor(steps) : Math.round(steps)) * step;
  return Math.sign(x) * (nearest > largest(format) ? Infinity : nearest);
}

/** Softmax with every step's result passed through `keep`, as a tensor of one dtype would be. */
export function softmaxSteps(logits, stable, keep) {
  const stored = logits.map(keep);
  const shift = stable ? Math.max(...stored) : 0;
  const terms = stored.map((z) => keep(Math.exp(keep(z - shift))));
  const total = keep(terms.reduce((sum, term) => sum + term));
  return { stored, terms, total, probabilities: terms.map((term) => keep(term / total)) };
}
