// Rank the sections of search_text.py for a query in Chinese, English or both.
// Chinese is matched by pairs of characters, so no dictionary has to say where a word ends.
import { CHINESE, splitQuery } from "./search.js";

const RUNS = /\p{Script=Han}+|\P{Script=Han}+/gu;
const SHARE = { exercises: 0.5, solutions: 0.35 }; // of a score: a chapter teaches, and these ask
const [IN_CODE, IN_HEADING, IN_TITLE] = [0.3, 1.5, 0.5]; // beside 1 for the prose

/** Any of a word's usual forms. One of two letters must stand alone, or it would be everywhere. */
function spelling(word) {
  if (CHINESE.test(word)) return word;
  const stem = word.replace(/(?<=...)s$/, "").replace(/(?<=..i)[sz](?=[aei])/, "[sz]");
  return word.length > 2 ? stem : `(?<![a-z0-9])${word}(?![a-z0-9])`;
}

const pairsIn = (run) =>
  [...run].length > 2 ? [...run.matchAll(/(?=(..))/gu)].map(([, pair]) => pair) : [run];

/** A query's `words`: its English words and its pairs. `whole` finds all of it, however spaced. */
export function parse(query) {
  const runs = splitQuery(query).flatMap((word) => word.toLowerCase().match(RUNS));
  const words = [...new Set(runs.flatMap((run) => CHINESE.test(run) ? pairsIn(run) : [run]))];
  return {
    words: words.map((text) => ({ text, pattern: new RegExp(spelling(text), "giu") })),
    whole: new RegExp(runs.map(spelling).join("[\\s_-]?"), "giu"),
  };
}

/** How much a section says of `pattern`. Each further mention adds less, as in BM25. */
function weight({ title, anchor, about, code }, pattern) {
  const often = (text) => {
    const count = text.match(pattern)?.length ?? 0;
    return count / (count + 1 + text.length / 1000);
  };
  const [page, heading = page] = title.split(" > ");
  // An anchor is the heading in English.
  const named = [heading, anchor.replace(/^term-/, "")].some((text) => text.match(pattern));
  return often(about) + IN_CODE * often(code) + IN_HEADING * named +
    IN_TITLE * Boolean(page.match(pattern));
}

/** With every English word, and half of the pairs: a question has pairs that are no words. */
function qualifies(words, weights) {
  const missing = words.filter((_, i) => weights[i] === 0).map(({ text }) => text);
  const pairs = words.filter(({ text }) => CHINESE.test(text));
  const spared = pairs.length > 2 ? Math.ceil(pairs.length / 2) : 0;
  return missing.every((text) => CHINESE.test(text)) && missing.length <= spared;
}

/** Each section's score for a parsed query, which is 0 if it does not match. */
export function scores(sections, { words, whole }) {
  const weights = sections.map((section) => words.map(({ pattern }) => weight(section, pattern)));
  const rarity = words.map((_, i) =>
    Math.log(1 + sections.length / (1 + weights.filter((row) => row[i] > 0).length))
  );
  const total = rarity.reduce((sum, one) => sum + one, 0);
  return sections.map((section, n) => {
    if (words.length === 0 || !qualifies(words, weights[n])) return 0;
    const ofWords = weights[n].reduce((sum, one, i) => sum + one * rarity[i] / total, 0);
    return (ofWords + 2 * weight(section, whole)) * (SHARE[section.page.split("/")[0]] ?? 1);
  });
}
