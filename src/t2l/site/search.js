// Sphinx finds the pages that hold every word of a query. This puts the places of search_places.py
// before them: the section on a pasted error or on a shape, and a term's own anchor.
import { advise, lastKnownError } from "../measure/js/clashes.js";

export const LETTERS_OF_A_SHAPE = /^[\s`[(]*\w{1,3}([,，]\s*\w{1,3})+[\s`\])]*$/;
export const CHINESE = /\p{Script=Han}/u;

/** Without the reader's own words in an error: sizes such as 32x768, and a CUDA operation. */
export function splitQuery(query) {
  const lastError = query.split(/(?:Error|Exception):/).at(-1);
  const words = lastError.match(/[\p{Letter}\p{Number}_\p{Emoji_Presentation}]+/gu) ?? [];
  const general = words.filter((word) => !/^(\d+x\d+|wrapper_\w+)$/i.test(word));
  return general.length > 0 ? general : words;
}

/** A name without its case, hyphens, plural, spelling of -ise, and spaces beside Chinese. */
export const plain = (name) =>
  name.toLowerCase().replaceAll("iz", "is").split(/[\s\-_]+/).filter(Boolean)
    .map((word) => word.replace(/(?<=..)s$/, "")).join(" ")
    .replace(/ ?(\p{Script=Han}) ?/gu, "$1");

function sectionOnError(places, table, query) {
  const found = lastKnownError(table, query);
  if (!found) return [];
  const { kind, advice } = advise(table, found, [], "unknown");
  const about = advice.join(" ").replaceAll("`", "");
  const sections = places.errors.filter(({ anchor }) => anchor === table.clashes[kind].section);
  return sections.map((place) => ({ ...place, about }));
}

/** `[B,S,H]`, `(b, s, h)` or `B,S,H`. The page that says most of it comes first. */
function sectionsOnShape(places, query) {
  if (!/[[(,，]/.test(query)) return [];
  const wanted = query.toLowerCase().replace(/[\s`[\]()]/g, "").replaceAll("，", ",");
  const found = places.shapes.filter(([shape]) => shape === wanted);
  return found.sort(([, a], [, b]) => b - a).map(([, , place]) => place);
}

const named = (list, fits) =>
  list.filter(([names]) => names.map(plain).some(fits)).map(([, place]) => place);

/** The places to put before Sphinx's results, and those to put after them. */
export function placesFor(places, table, query) {
  const exact = [...sectionOnError(places, table, query), ...sectionsOnShape(places, query)];
  const wanted = plain(query);
  if (exact.length > 0 || !wanted) return [exact, []];
  // A name of three words is distinct enough to be found in a pasted error: "out of memory".
  const isMeant = (name) => name === wanted || (/ .+ /.test(name) && wanted.includes(name));
  const whole = named([...places.terms, ...places.names], isMeant);
  if (CHINESE.test(wanted)) { // it has no spaces, so any part of a name may be a word
    return [whole, named(places.terms, (name) => name.includes(wanted))];
  }
  return [whole, named(places.terms, (name) => ` ${name} `.includes(` ${wanted} `))];
}

// Sphinx shows a result's title and description as HTML.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const asResult = ({ page, anchor, title, about }) => [
  page,
  escaped(title),
  anchor && `#${anchor}`,
  escaped(about),
  0,
  page,
];

const TWO_SPELLINGS = /\b([a-z]{3,}i)[sz](e[dr]?s?|ing|ations?)\b/gi; // as in search.py

/** Sphinx's results, the best first. A heading counts for more in either of its spellings. */
function inBothSpellings(Search, bySphinx, query, words) {
  const spellings = new Set(["s", "z"].map((s) => query.replace(TWO_SPELLINGS, `$1${s}$2`)));
  if (spellings.size === 1) return bySphinx(query, ...words).reverse();
  const found = [...spellings].flatMap((one) => bySphinx(...Search._parseQuery(one)).reverse());
  Search._parseQuery(query); // which also notes the words to highlight
  return found.sort((a, b) => b[4] - a[4]); // by score
}

/** `Search` and `options` are Sphinx's. They are constants of its scripts, not on `globalThis`. */
export function extendSearch(Search, options, places, table) {
  const bySphinx = Search._performSearch;
  globalThis.splitQuery = splitQuery;
  Search._performSearch = (query, ...words) => {
    const [first, last] = placesFor(places, table, query).map((found) => found.map(asResult));
    const pages = new Set(first.map(([page]) => page));
    // Sphinx would take each letter of a shape for a word, and has no Chinese ones.
    const others = LETTERS_OF_A_SHAPE.test(query) || CHINESE.test(query)
      ? []
      : inBothSpellings(Search, bySphinx, query, words);
    const all = [...first, ...others.filter(([page, , at]) => at || !pages.has(page)), ...last];
    const isFirst = ([page, , at], i) => all.findIndex((r) => r[0] === page && r[2] === at) === i;
    return all.filter(isFirst).reverse(); // Sphinx lists its best result last
  };
  // A page opened from a file may not fetch another, as the excerpt under each result would.
  if (location.protocol === "file:") options.SHOW_SEARCH_SUMMARY = false;
}
