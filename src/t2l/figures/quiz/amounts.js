// What a typed number may mean, in the unit that its question asks for.
import { Refusal } from "../../ledger/js/errors.js";
import { say } from "../../text/js/messages.js";
import { ungrouped } from "../kit/typed.js";
import { evaluate, readEach } from "./arithmetic.js";
import { QUANTITIES, singular, unitOf } from "./units.js";

const LARGE = 1e5; // from here on, zeros at the end of a number may be rounding
const HEDGES =
  /^(?:[~∼±约] ?|\+\/?- ?|大约|(?:about|around|roughly|approx(?:imately|\.)?|at most|it is) ?)+/;
// A number that is no sum or product: its digits, perhaps a power of ten, and then only words.
const ONE_NUMBER = /^(?:-? ?)(\d+\.?\d*|\.\d+)(?:e[-+]?\d+| ?[*x×] ?10\^[-(\d)]+)?[^\d+*^()]*$/;

/** A Chinese numeral below 100: 两 is 2, and 十二 is 12. Any other run of them stays unreadable. */
function inDigits(numeral) {
  if (/^一?半$/.test(numeral)) return "0.5";
  const digit = (sign) => "零一二三四五六七八九".indexOf(sign.replace("两", "二"));
  const [, tens, ones] = /^(?:([^十]?)十)?([^十半]?)$/.exec(numeral) ?? [];
  if (ones === undefined) return numeral;
  return `${tens === undefined ? "" : digit(tens || "一")}${digit(ones || "零")}`;
}

/** The answer alone: "V = 2*8 ≈ ~16×." becomes "16". */
function bare(text) {
  const lastSide = text.split(/[=≈≃]/).findLast((side) => side.trim()) ?? "";
  return lastSide.trim()
    .replace(HEDGES, "")
    .replace(/左右$| or so$|[.?]$/, "")
    .replace(/^[x×] ?/, "") // "×8"
    .replace(/(?<=[\d )])[x×](?= as | more|$)/, "") // "8× as many"
    .replace(/(?<=\d)-fold/, " fold")
    .replace(/[零一二两三四五六七八九十]+半?|半/g, inDigits)
    .replace(/万(\d)$/, "万$1千") // "3万5" is 35,000
    .replace(/^每秒 ?(.*)/, "$1/秒")
    .trim();
}

/** Reads 0,05 and 32.768.000 as much of the world does. But 3,000 is never 3, nor 3.000 3,000. */
function continental(text) {
  if (/^-?\d+[.,]000(?![\d.,])/.test(text)) return text;
  const dotted = /(?<![\d.,])[1-9]\d{0,2}(\.\d{3})+(?![\d.])/g;
  return text.replace(dotted, (digits) => digits.replaceAll(".", "")).replaceAll(",", ".");
}

/** The ways to spell `text` out, plainest first. */
function spellings(text, unit) {
  const inBytes = unit.powers[QUANTITIES.indexOf("byte")] > 0;
  const byte = inBytes ? /(?<![a-z])b\b/g : /(?<=\/ ?)b\b/g; // or else B is a billion
  const aside = / \(.*[-+*/^×a-z].*\)$/; // "480 (2*6*4*10)"
  const ways = (one) => [one.replace(byte, "bytes"), one, one.replace(aside, "")];
  return [text, continental(text)].map(ungrouped).flatMap(ways);
}

const isUnitOf = (word, quantity) => unitOf(word)?.powers[quantity] === 1;

/** What `text` may mean in the question's unit. */
function amounts(text, question, unit) {
  const asked = `${question.text} ${unit.name}`.toLowerCase();
  const words = asked.match(/[a-z]{3,}|\p{Script=Han}/gu) ?? []; // Chinese is read sign by sign
  const nouns = words.map(singular);
  const { n, powers } = evaluate(text, nouns);
  const agrees = (power, i) => {
    if (power === unit.powers[i]) return true;
    if (power === 0) return unit.powers[i] < 0; // "FLOPs" may answer "FLOPs per byte"
    // "tokens/s" may answer "how many tokens a second"
    return power === -1 && unit.powers[i] === 0 && nouns.some((noun) => isUnitOf(noun, i));
  };
  if (powers.some(Boolean)) {
    if (powers.every(agrees)) return [n / unit.size];
    throw new Refusal(
      unit.name
        ? say("That unit does not fit the question. It asks for {unit}.", { unit: unit.name })
        : say("That unit does not fit the question. Give a plain number."),
    );
  }
  if (/%|percent/.test(text)) return [n / unit.size];
  // To "how many GFLOPs", 3k may count GFLOPs and 3T may count FLOPs. 0.46 may be 46%.
  const hasMultiple = text.match(/[a-z]+|\S/g).some(unitOf);
  return hasMultiple || unit.size === 0.01 ? [n, n / unit.size] : [n];
}

/** How many digits a lone number shows, and its share that rounding to them may have changed. */
function rounding(text, n) {
  const written = ONE_NUMBER.exec(text)?.[1];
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
