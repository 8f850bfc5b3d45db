// Numbers as people read them. Each function takes a Number or a BigInt.

const GROUPED = new Intl.NumberFormat("en-US");
const ROUNDED = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** Every digit: 124,439,808. */
export const exact = (n) => GROUPED.format(n);

/** Three significant digits, in scientific form where that is shorter. */
export function rounded(n) {
  const x = Number(n);
  if (!Number.isFinite(x)) return String(x).replace("Infinity", "inf").replace("NaN", "nan");
  const plain = x === 0 || (Math.abs(x) >= 1e-3 && Math.abs(x) < 1e7);
  const text = plain ? ROUNDED.format(x + 0) : Number(x.toPrecision(3)).toExponential();
  return text.replace("e+", "e").replaceAll("-", "−");
}

/** An exact tie goes to the even digit, as in Python. `toPrecision` alone would round it up. */
function fourDigits(x) {
  const tie = /^(-?\d\.\d\d[02468])50+(e.*)$/.exec(x.toExponential(60));
  return Number(tie ? tie[1] + tie[2] : x.toPrecision(4));
}

/** Four significant digits and a unit, as units.py writes them. */
function scaled(n, base, units) {
  let [x, step] = [Number(n), 0];
  while (Math.abs(fourDigits(x)) >= base && step < units.length - 1) {
    [x, step] = [x / base, step + 1];
  }
  return `${fourDigits(x)} ${units[step]}`;
}

// "B" is the batch axis, so billions and bytes are spelled out.
const WORDS = ["", "thousand", "million", "billion", "trillion"];
export const count = (n) => n < 10_000 ? exact(Math.round(Number(n))) : scaled(n, 1000, WORDS);
export const flops = (n) => scaled(n, 1000, ["", ..."kMGTPEZY"].map((unit) => `${unit}FLOPs`));
export const bytes = (n) => scaled(n, 1024, ["bytes", ...[..."KMGTPEZY"].map((u) => `${u}iB`)]);

/** A fraction as a percentage. */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  return `${(100 * fraction).toFixed(1)}%`;
}
