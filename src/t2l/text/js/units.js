// Numbers as people read them. Each function takes a Number or a BigInt.
import { say, toSay } from "./messages.js";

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
  if (!x.toExponential(4).includes("5e")) return Number(x.toPrecision(4)); // far from a tie
  const tie = /^(-?\d\.\d\d[02468])50+(e.*)$/.exec(x.toExponential(60));
  return Number(tie ? tie[1] + tie[2] : x.toPrecision(4));
}

/** Four significant digits, and the power of `base` that they stand before, as in units.py. */
function scaled(n, base, steps) {
  let [x, power] = [Number(n), 0];
  while (power < steps && Math.abs(fourDigits(x)) >= base) [x, power] = [x / base, power + 1];
  return [fourDigits(x), power];
}

const PREFIXES = "KMGTPEZY";
// By power of 1000. "B" is the batch axis, so billions and bytes are spelled out.
const LARGE_COUNTS = {
  1: toSay("{n} thousand"),
  2: toSay("{n} million"),
  3: toSay("{n} billion"),
  4: toSay("{n} trillion"),
};
const MYRIADS = ["", "万", "亿", "万亿"]; // Chinese counts in powers of 10,000
const isChinese = () => /\p{Script=Han}/u.test(say(LARGE_COUNTS[1]));

export function count(n) {
  if (n < 10_000 || Number.isNaN(n)) return exact(Math.round(Number(n)));
  if (isChinese()) {
    const [digits, power] = scaled(n, 10_000, MYRIADS.length - 1);
    return `${digits} ${MYRIADS[power]}`;
  }
  const [digits, power] = scaled(n, 1000, 4);
  return say(LARGE_COUNTS[power], { n: digits });
}

export function flops(n) {
  const [digits, power] = scaled(n, 1000, PREFIXES.length);
  return `${digits} ${["", "k", ...PREFIXES.slice(1)][power]}FLOPs`;
}

export function bytes(n) {
  const [digits, power] = scaled(n, 1024, PREFIXES.length);
  if (power > 0) return `${digits} ${PREFIXES[power - 1]}iB`;
  return digits === 1 ? say("1 byte") : say("{n} bytes", { n: digits });
}

/** A fraction as a percentage. */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  return `${(100 * fraction).toFixed(1)}%`;
}
