// A stack of random layers, run for real. The same sizes always give the same numbers.

export const TOKENS = 8;
const NONLINEARITIES = { none: (x) => x, ReLU: (x) => Math.max(x, 0), tanh: Math.tanh };
const MODULUS = 2 ** 31 - 1;

/** Park and Miller's generator, as uniform numbers with a mean of 0 and a scale of 1. */
function uniformNumbers(seed) {
  return () => {
    seed = seed * 48271 % MODULUS;
    return (2 * seed / MODULUS - 1) * Math.sqrt(3);
  };
}

/** The root mean square. */
export const scaleOf = (x) => Math.sqrt(x.reduce((sum, n) => sum + n * n, 0) / x.length);

/** `x @ weight.T * scale`, for `x` of [TOKENS,H] and `weight` of [H,H], both stored flat. */
function linear(x, weight, H, scale) {
  const y = new Float64Array(x.length);
  for (let row = 0; row < x.length; row += H) {
    for (let output = 0; output < H; output++) {
      let sum = 0;
      for (let i = 0; i < H; i++) sum += x[row + i] * weight[output * H + i];
      y[row + output] = sum * scale;
    }
  }
  return y;
}

/**
 * For the width `H`: a function from `(L, nonlinearity, scale of the weights)` to the input and
 * each layer's output. It keeps its latest runs, so that a redraw repeats no product.
 */
export function randomStack(H) {
  const next = uniformNumbers(20_250_101);
  const bellShaped = () => (next() + next() + next() + next()) / 2;
  const drawn = Float64Array.from({ length: TOKENS * H }, bellShaped);
  const drawnScale = scaleOf(drawn);
  const input = drawn.map((n) => n / drawnScale);
  const [weights, runs] = [[], new Map()];
  return (L, nonlinearity, scale) => {
    const key = `${nonlinearity} ${scale}`;
    const outputs = runs.get(key) ?? [input];
    runs.delete(key);
    runs.set(key, outputs);
    if (runs.size > 12) runs.delete(runs.keys().next().value);
    for (let layer = outputs.length - 1; layer < L; layer++) {
      weights[layer] ??= new Float64Array(H * H).map(next);
      outputs.push(
        linear(outputs[layer].map(NONLINEARITIES[nonlinearity]), weights[layer], H, scale),
      );
    }
    return outputs.slice(0, L + 1);
  };
}
