// The value of typed arithmetic, by recursive descent. Nothing that is typed is ever run.
import { Refusal } from "../../ledger/js/errors.js";
import { say } from "../../text/js/messages.js";
import { NOUNS, PURE, singular, unitOf } from "./units.js";

const TOKEN =
  /(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|log_?(?:2|10)(?=[ (])|[a-zμ]+|[毫微纳]秒|字节|比特|分钟|小时|参数|特征|词元|\*\*|\/\/|\S/g;
const SYNONYMS = new Map([
  ...[..."x×✕✖·⋅∙•∗"].map((sign) => [sign, "*"]),
  ...[..."[{【"].map((sign) => [sign, "("]),
  ...[..."]}】"].map((sign) => [sign, ")"]),
  ...["per", "a", "每"].map((word) => [word, "/"]), // "40 tokens a second"
  ...Object.entries({ "**": "^", "√": "sqrt", π: "pi" }),
]);
const SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve";
const CONSTANTS = new Map([
  ...SMALL_NUMBERS.split(" ").map((word, n) => [word, n]),
  ...Object.entries({ e: Math.E, pi: Math.PI, half: 0.5, once: 1, twice: 2, double: 2 }),
]);
// As in torch and NumPy, "log" is the natural logarithm.
const { exp, log, log2, log10, sqrt, ceil, floor } = Math;
const FUNCTIONS = new Map(
  Object.entries({ exp, ln: log, log, log2, log_2: log2, log10, log_10: log10, sqrt, ceil, floor }),
);

/** Text that is not arithmetic. A plain Refusal is arithmetic that has no value. */
export class Unreadable extends Refusal {}

function value(n, powers = PURE) {
  if (Number.isFinite(n)) return { n, powers };
  throw new Refusal(
    Number.isNaN(n) ? say("That has no value.") : say("That is too large to work out."),
  );
}

function pure({ n, powers }) {
  if (powers.some(Boolean)) throw new Unreadable();
  return n;
}

function add(a, b) {
  if (String(a.powers) !== String(b.powers)) throw new Refusal(say("Those units cannot be added."));
  return value(a.n + b.n, a.powers);
}

const negate = ({ n, powers }) => value(-n, powers);
const multiply = (a, b) => value(a.n * b.n, a.powers.map((power, i) => power + b.powers[i]));

function divide(a, b) {
  if (b.n === 0) throw new Refusal(say("That divides by zero."));
  return value(a.n / b.n, a.powers.map((power, i) => power - b.powers[i]));
}

function tokensOf(text) {
  const plain = text
    .replace(/\b(math|torch|np|numpy)\./g, "")
    .replace(/(?<![a-z])times ?(?=\.?\d)/g, "*"); // "2 times 240", but not "2 times as many"
  return (plain.match(TOKEN) ?? []).map((token) => SYNONYMS.get(token) ?? token);
}

const isNumber = (token = "") => /^\.?\d/.test(token);
const isNamed = (token) => CONSTANTS.has(token) || FUNCTIONS.has(token);
const opens = (token) => token === "(" || isNamed(token);

/**
 * `{n, powers}` for plain text in lower case: `n` is in FLOPs, bytes and seconds, to those powers.
 * `nouns` are further words that may follow a number. The caller bounds the length of the text,
 * and so the depth of the recursion.
 */
export function evaluate(text, nouns = []) {
  const tokens = tokensOf(text);
  let at = 0;
  const isNoun = (token = "") =>
    !isNamed(token) && [NOUNS, nouns].some((words) => words.includes(singular(token)));

  /** Steps past the next token, if it is the one that is `wanted`. */
  function take(wanted) {
    if (tokens[at] !== wanted) return false;
    at++;
    return true;
  }

  function sum() {
    let total = product();
    while (true) {
      if (take("+")) total = add(total, product());
      else if (take("-")) total = add(total, negate(product()));
      else return total;
    }
  }

  function product() {
    let total = signed();
    while (true) {
      if (take("*")) total = multiply(total, signed());
      else if (take("//")) total = value(floor(pure(divide(total, signed()))));
      else if (take("/")) total = divide(total, divisor());
      else if (opens(tokens[at])) total = multiply(total, signed()); // 2(3+4), 3e^-2
      else return total;
    }
  }

  /** In "tokens/s" and "FLOPs per byte" a word stands for one of itself. */
  const divisor = () => unitOf(tokens[at] ?? "") || isNoun(tokens[at]) ? named(value(1)) : signed();

  function signed() {
    if (take("+")) return signed();
    return take("-") ? negate(signed()) : named(power());
  }

  function power() {
    const base = atom();
    return take("^") ? value(pure(base) ** pure(exponent())) : base;
  }

  /** It takes no words, so the unit in "2^10 bytes" belongs to the whole power. */
  function exponent() {
    if (take("+")) return power();
    return take("-") ? negate(power()) : power();
  }

  /** `amount` with the words that follow it. */
  function named(amount) {
    for (; at < tokens.length; at++) {
      const [word, next] = [tokens[at], tokens[at + 1]];
      const unit = unitOf(word);
      if (unit) amount = multiply(amount, value(unit.size, unit.powers));
      else if (!isNoun(word)) break;
      if (/[千万萬亿億]/.test(word) && isNumber(next)) {
        at++;
        return add(amount, named(atom())); // 3276万8000
      }
    }
    return amount;
  }

  function atom() {
    const token = tokens[at++];
    if (isNumber(token)) return value(Number(token));
    if (CONSTANTS.has(token)) return value(CONSTANTS.get(token));
    if (FUNCTIONS.has(token)) return value(FUNCTIONS.get(token)(pure(atom())));
    if (token !== "(") throw new Unreadable();
    const inside = sum();
    if (!take(")")) throw new Unreadable();
    return inside;
  }

  const result = sum();
  if (at < tokens.length) throw new Unreadable();
  return result;
}

/** What `read` gives for each of `texts` that it can read. If it can read none, the best reason. */
export function readEach(texts, read) {
  const [found, refusals] = [[], []];
  for (const text of texts) {
    try {
      found.push(read(text));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.push(error);
    }
  }
  if (found.length > 0) return found;
  throw refusals.find((refusal) => !(refusal instanceof Unreadable)) ?? new Unreadable();
}
