// Checks on sizes, with the messages that refuse them: the twin of t2l/ledger/checks.py.
import { say, sayCount, together } from "../../text/js/messages.js";
import { exact } from "../../text/js/units.js";
import { Refusal, setTo } from "./errors.js";

export const isRecord = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A refusal of a model that transformers may still be able to build. */
export function untraced(refusal) {
  const cure = say("Try `t2l cost MODEL --traced`.");
  return new Refusal(together(refusal, cure));
}

export function notCounted(fault) {
  const scope = say("The ledger has no formulas for such models.");
  return untraced(together(fault, scope));
}

/** A user's value as short JSON in ASCII. */
export function quoteValue(value) {
  const json = typeof value === "bigint" ? String(value) : JSON.stringify(value) ?? "null";
  const text = json.replace(
    /[^ -~]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return text.length <= 60 ? text : `${text.slice(0, 57)}...`;
}

export const isWhole = (value, low, high) =>
  (typeof value === "bigint" || Number.isInteger(value)) && value >= low && value <= high;

/** The value as a BigInt, if it is a whole number within the limits. */
export function wholeSize(name, value, low, high) {
  if (isWhole(value, low, high)) return BigInt(value);
  const slots = { name, value: quoteValue(value), low, high: exact(high) };
  throw new Refusal(
    say("{name} is {value}. It must be a whole number from {low} to {high}.", slots),
  );
}

/** Like wholeSize, for a value from a control or a link, which may be a string of digits. */
export function typedSize(name, value, high) {
  const digits = typeof value === "string" && /^\d{1,30}$/.test(value);
  return wholeSize(name, digits ? BigInt(value) : value, 1, high);
}

/** The divisors of n nearest to `wish` on either side. */
export function divisorsNear(n, wish) {
  const whole = Number(n);
  const divisors = [];
  for (let d = 1; d * d <= whole; d++) if (whole % d === 0) divisors.push(d, whole / d);
  divisors.sort((a, b) => a - b);
  const near = [divisors.findLast((d) => d <= wish), divisors.find((d) => d > wish)];
  return near.filter(Boolean).map(BigInt);
}

function headsToTry([fewer, more], maySetHeadDim) {
  if (more) {
    return maySetHeadDim
      ? say("Try {fewer} or {more} heads, or set head_dim.", { fewer, more })
      : say("Try {fewer} or {more} heads.", { fewer, more });
  }
  return maySetHeadDim
    ? sayCount("Try {n} head, or set head_dim.", "Try {n} heads, or set head_dim.", fewer)
    : sayCount("Try {n} head.", "Try {n} heads.", fewer);
}

/** Refuses a width that cannot be cut into equal heads. */
export function checkHeads(H, Nh, maySetHeadDim = true) {
  if (H % Nh === 0n) return;
  const heads = divisorsNear(H, Nh);
  const fault = say("H={H} does not divide into Nh={Nh} heads.", { H, Nh });
  throw new Refusal(
    together(fault, headsToTry(heads, maySetHeadDim)),
    heads.map((n) => setTo("Nh", n)),
  );
}

const sharedHeadsToTry = ([fewer, more]) =>
  more ? say("Try Nkv={fewer} or {more}.", { fewer, more }) : say("Try Nkv={Nkv}.", { Nkv: fewer });

/** Refuses sizes that no model could have together. */
export function checkSizes({ Nh, Nkv, E, K, Lw, W }) {
  if (Nh % Nkv) {
    const near = divisorsNear(Nh, Nkv);
    const fault = say("Nh={Nh} heads cannot share Nkv={Nkv} key/value heads evenly.", { Nh, Nkv });
    throw new Refusal(together(fault, sharedHeadsToTry(near)), near.map((n) => setTo("Nkv", n)));
  }
  if (K > E) {
    throw new Refusal(sayCount(
      "num_experts_per_tok is {K}, but there is only {n} expert.",
      "num_experts_per_tok is {K}, but there are only {n} experts.",
      E,
      { K },
    ));
  }
  if (Lw && !W) {
    throw new Refusal(say("Some layers use sliding attention, but no sliding_window is in force."));
  }
}
