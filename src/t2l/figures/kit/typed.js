// Text as keyboards, input methods and typeset pages give it, spelled in ASCII.

const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺";
const lowered = (run) => [...run].map((sign) => "0123456789-+"[RAISED.indexOf(sign)]).join("");

/** Full-width and typographic signs become plain ones. Unicode's own rule would make 2³ into 23. */
export const plainSigns = (text) =>
  text
    .replace(new RegExp(`[${RAISED}]+`, "g"), (run) => `^(${lowered(run)})`)
    .replace(/[¼-¾⅐-⅞]/g, (fraction) => ` (${fraction})`)
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/[−\p{Pd}]/gu, (dash) => dash === "〜" ? "~" : "-")
    .replace(/[÷⁄∕]/g, "/")
    .replaceAll("。", ".")
    .replaceAll("、", ",")
    .replace(/\s+/g, " ")
    .trim();

/** Without the signs that group digits in threes: 8,192 or 8 192 or 8_192 or 8'192. */
export const ungrouped = (text) =>
  text.replace(
    /(?<![\d.])[1-9]\d{0,2}([, _'’])\d{3}(?:\1\d{3})*(?!\d)/g,
    (digits) => digits.replace(/\D/g, ""),
  );

const MYRIADS = { 万: "e4", 亿: "e8", 万亿: "e12" };

/** The one number that `text` spells, or NaN. A comma that groups nothing is a decimal point. */
export function typedNumber(text) {
  const digits = ungrouped(plainSigns(text)).replace(/^([-+]) /, "$1").replace(",", ".");
  return digits === ""
    ? NaN
    : Number(digits.replace(/ ?(万亿|万|亿)$/, (_, word) => MYRIADS[word]));
}
