/** The largest BigInt up to `limit` that `fits`, or 0n. Whatever is smaller than it must fit too. */
export function largestThatFits(fits, limit) {
  let [low, high] = [0n, BigInt(limit)];
  while (low < high) {
    const middle = (low + high + 1n) / 2n;
    if (fits(middle)) low = middle;
    else high = middle - 1n;
  }
  return low;
}
