// Checks on sizes, with the messages that refuse them: the twin of t2l/ledger/checks.py.
import { Refusal, setTo } from "./errors.js";

/** A user's value as short JSON in ASCII. */
export function quoteValue(value) {
  const json = typeof value === "bigint" ? String(value) : JSON.stringify(value) ?? "null";
  const text = json.replace(
    /[^ -~]/g,
    (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return text.length <= 60 ? text : `${text.slice(0, 57)}...`;
}

/** The value as a BigInt, if it is a whole number within the limits. */
export function wholeSize(name, value, low, high) {
  if ((typeof value === "bigint" || Number.isInteger(value)) && value >= low && value <= high) {
    return BigInt(value);
  }
  const range = `from ${low} to ${high.toLocaleString("en-US")}`;
  throw new Refusal(`${name} is ${quoteValue(value)}. It must be a whole number ${range}.`);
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

/** Refuses a width that cannot be cut into equal heads. */
export function checkHeads(H, Nh, maySetHeadDim = true) {
  if (H % Nh === 0n) return;
  const heads = divisorsNear(H, Nh);
  const other = maySetHeadDim ? ", or set head_dim" : "";
  throw new Refusal(
    `H=${H} does not divide into Nh=${Nh} heads. Try ${heads.join(" or ")} heads${other}.`,
    heads.map((n) => setTo("Nh", n)),
  );
}

/** Refuses sizes that no model could have together. */
export function checkSizes({ Nh, Nkv, E, K, Lw, W }) {
  if (Nh % Nkv) {
    const near = divisorsNear(Nh, Nkv);
    throw new Refusal(
      `Nh=${Nh} heads cannot share Nkv=${Nkv} key/value heads evenly. Try Nkv=${
        near.join(" or ")
      }.`,
      near.map((n) => setTo("Nkv", n)),
    );
  }
  if (K > E) throw new Refusal(`num_experts_per_tok is ${K}, but there are only ${E} experts.`);
  if (Lw && !W) {
    throw new Refusal("Some layers use sliding attention, but no sliding_window is in force.");
  }
}
