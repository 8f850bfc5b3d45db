// Evaluates the integer expressions that t2l.ledger.expressions writes as JSON, exactly, on BigInt.
// A tree is an integer, a name, or [operator, argument, ...]. True and false are 1n and 0n.

function floorQuotient(a, b) {
  const quotient = a / b;
  return a % b !== 0n && (a < 0n) !== (b < 0n) ? quotient - 1n : quotient;
}

function exactQuotient(a, b) {
  if (a % b !== 0n) throw new RangeError(`${a}/${b} is not a whole number`);
  return a / b;
}

const EXPRESSION_OPERATORS = {
  "+": (...terms) => terms.reduce((a, b) => a + b),
  "*": (...factors) => factors.reduce((a, b) => a * b),
  "-": (a, b) => a - b,
  "^": (a, b) => a ** b,
  "/": exactQuotient,
  "//": floorQuotient,
  "ceil": (a, b) => -floorQuotient(-a, b),
  "%": (a, b) => a - b * floorQuotient(a, b),
  "min": (...values) => values.reduce((a, b) => (b < a ? b : a)),
  "max": (...values) => values.reduce((a, b) => (b > a ? b : a)),
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "not": (a) => !a,
  "and": (...terms) => terms.every(Boolean),
  "or": (...terms) => terms.find(Boolean) ?? 0n,
  "if": (condition, yes, no) => (condition ? yes : no),
};

/** The value of a tree as a BigInt. Sizes may be BigInts, whole Numbers or strings of digits. */
export function evaluate(tree, sizes) {
  if (Array.isArray(tree)) {
    const values = tree.slice(1).map((part) => evaluate(part, sizes));
    return BigInt(EXPRESSION_OPERATORS[tree[0]](...values));
  }
  if (typeof tree === "number") return BigInt(tree);
  const value = sizes[tree];
  if (typeof value === "bigint") return value;
  if (value !== undefined) return BigInt(value);
  if (/^-?\d+$/.test(tree)) return BigInt(tree);
  throw new ReferenceError(`no size is named ${tree}`);
}
