// What a typed number may mean, in the unit that its question asks for.
import { Refusal } from "../../ledger/js/errors.js";
import { ungrouped } from "../kit/typed.js";
import { evaluate, readEach } from "./arithmetic.js";
import { PURE, QUANTITIES, singular, unitOf } from "./units.js";

const LARGE = 1e5; // from here on, zeros at the end of a number may be rounding
const HEDGES =
  /^(?:[~∼±约] ?|\+\/?- ?|大约|(?:about|around|roughly|approx(?:imately|\.)?|at most|it is) ?)+/;
const ONE_NUMBER = /^(-? ?)(\d+\.?\d*|\.\d+)((?:e[-+]?\d+| ?[*x×] ?10\^[-(\d)]+)?[^\d+*^()]*)$/;

/** The unit that the question states, or else the one that its words ask for. */
export function unitAskedFor({ unit, text }) {
  const last = text.split(/[.?] (?=[A-Z])/).at(-1);
  const name = unit || (/how many (\w+)/i.exec(last) ?? /\bin (\w{2,})\W*$/.exec(last))?.[1] || "";
  const [top, below] = name.toLowerCase().split(/\/| per | a /).map((side) =>
    unitOf(side.trim().replace(/^b$/, "byte").split(" ")[0])
  );
  const [a, b] = [top, below].map((side) => side ?? { size: 1, powers: PURE });
  return { name, size: a.size / b.size, powers: a.powers.map((power, i) => power - b.powers[i]) };
}

/** The answer alone: "V = 2*8 ≈ ~16×." becomes "16". */
const bare = (text) =>
  text.split(/[=≈≃]/).findLast((side) => side.trim())?.trim()
    .replace(HEDGES, "").replace(/^[x×] ?|左右$| or so$|[.?]$/g, "").replace(
      /(?<=[\d )])[x×](?= as | more|$)/,
      "",
    )
    .replace(/(?<=\d)-(?=fold)/, " ").replace(/万(\d)$/, "万$1千").trim() ?? "";

/** The ways to spell `text` out, plainest first. */
function spellings(text, unit) {
  const english = ungrouped(text);
  // 0,05 and 32.768.000, as much of the world writes. But 3,000 is never three, nor 3.000 thousands.
  const dotted = /(?<![\d.,])[1-9]\d{0,2}(\.\d{3})+(?![\d.])/g;
  const continental = /^-?\d+[.,]000(?![\d.,])/.test(text)
    ? english
    : ungrouped(text.replace(dotted, (digits) => digits.replaceAll(".", "")).replaceAll(",", "."));
  const inBytes = unit.powers[QUANTITIES.indexOf("byte")] > 0;
  const byte = inBytes ? /(?<![a-z])b\b/g : /(?<=\/ ?)b\b/g; // or else B is a billion
  const aside = / \(.*[-+*/^×a-z].*\)$/; // "480 (2*6*4*10)"
  const ways = (one) => [one.replace(byte, "bytes"), one, one.replace(aside, "")];
  return [english, continental].flatMap(ways);
}

/** What `text` may mean in the question's unit. */
function amounts(text, question, unit) {
  const words = `${question.text} ${unit.name}`.toLowerCase().match(/[a-z]{3,}/g) ?? [];
  const nouns = words.map(singular);
  const { n, powers } = evaluate(text, nouns);
  // "tokens/s" may answer "how many tokens a second", and "FLOPs" may answer "FLOPs per byte".
  const agrees = (power, i) =>
    power === unit.powers[i] || (power === 0 && unit.powers[i] < 0) ||
    (power === -1 && unit.powers[i] === 0 && nouns.includes(QUANTITIES[i].toLowerCase()));
  if (powers.some(Boolean)) {
    if (powers.every(agrees)) return [n / unit.size];
    const asked = unit.name ? `It asks for ${unit.name}.` : "Give a plain number.";
    throw new Refusal(`That unit does not fit the question. ${asked}`);
  }
  if (/%|percent/.test(text)) return [n / unit.size];
  // To "how many GFLOPs", 3k may count GFLOPs and 3T may count FLOPs. 0.46 may be 46%.
  const hasMultiple = text.match(/[a-z]+|\S/g).some(unitOf);
  return hasMultiple || unit.size === 0.01 ? [n, n / unit.size] : [n];
}

/** How many digits a lone number shows, and its share that rounding to them may have changed. */
function rounding(text, n) {
  const written = ONE_NUMBER.exec(text)?.[2];
  if (!Number(written)) return { digits: Infinity, share: 0 };
  const [whole, fraction = ""] = written.split(".");
  const all = (whole + fraction).replace(/^0+/, "");
  const shown = Number(written) >= LARGE && Math.abs(n) >= LARGE && !fraction
    ? all.replace(/0+$/, "").padEnd(2, "0")
    : all;
  return { digits: shown.length, share: 0.5 / Number(shown) };
}

/** `[{n, digits, share}]` for plain text in lower case, with the plainest reading first. */
export function readings(text, question, unit) {
  const read = (one) => {
    const plain = amounts(one, question, unit).map((n) => ({ n, ...rounding(one, n) }));
    const binary = one.replace(/(?<![a-z])[kmgt]\b/g, "$&i"); // 8k may be 8,192
    const others = binary === one ? [] : amounts(binary, question, unit);
    return [...plain, ...others.map((n) => ({ n, digits: Infinity, share: 0 }))];
  };
  return readEach(new Set(spellings(bare(text), unit)), read).flat();
}
