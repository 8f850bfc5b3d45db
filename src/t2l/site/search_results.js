// The Chinese edition's search page: the places of search.js, and then the best sections.
import { create, h } from "../figures/kit/dom.js";
import { say, sayCount } from "../text/js/messages.js";
import { CHINESE, LETTERS_OF_A_SHAPE, placesFor, plain } from "./search.js";
import { parse, scores } from "./search_text.js";

const MOST = 50;
const [BEFORE, LENGTH] = [30, 130]; // characters of an excerpt

const addressOf = ({ page, anchor }) => `${page}.html${anchor && `#${anchor}`}`;

/** The query, and for an English term of the glossary its Chinese name, which the text uses. */
function wordings(places, query) {
  if (CHINESE.test(query)) return [query];
  const [names] = places.terms.find(([names]) => names.map(plain).includes(plain(query))) ?? [[]];
  return [query, ...names.filter((name) => CHINESE.test(name)).slice(0, 1)];
}

function ranked(sections, queries) {
  const all = queries.map((query) => scores(sections, query));
  return sections.map((section, n) => [section, all.reduce((sum, one) => sum + one[n], 0)])
    .filter(([, score]) => score > 0).sort(([, a], [, b]) => b - a).map(([section]) => section);
}

/** From just before the whole query, or else one of its words. */
function excerpt({ about, code = "" }, queries) {
  const inTurn = (patterns) => [about, code].flatMap((text) => patterns.map((one) => [text, one]));
  const [text, pattern] = [
    ...inTurn(queries.map(({ whole }) => whole)),
    ...inTurn(queries.flatMap(({ words }) => words.map(({ pattern }) => pattern))),
  ].find(([text, pattern]) => text.match(pattern)) ?? [about, /^/];
  const start = Math.max(text.search(pattern) - BEFORE, 0);
  const end = start + LENGTH;
  return `${start > 0 ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
}

/** `text` with each stretch marked that the words cover. Pairs overlap. */
function marked(text, words) {
  const covered = Array(text.length).fill(false);
  for (const { pattern } of words) {
    for (const { 0: found, index } of text.matchAll(pattern)) {
      covered.fill(true, index, index + found.length);
    }
  }
  const starts = covered.flatMap((is, i) => i === 0 || is !== covered[i - 1] ? [i] : []);
  return starts.map((start, n) => {
    const stretch = text.slice(start, starts[n + 1]);
    return covered[start] ? h("span", { class: "highlighted" }, stretch) : stretch;
  });
}

/** `Search` is Sphinx's, which has made the page's heading, status line and list. */
export function replaceSearch(Search, sections, places, table) {
  const byAddress = new Map(sections.map((section) => [addressOf(section), section]));
  Search.query = (typed) => {
    const query = typed.normalize("NFKC"); // an input method may give full-width letters and marks
    const queries = LETTERS_OF_A_SHAPE.test(query) ? [] : wordings(places, query).map(parse);
    const words = queries.flatMap(({ words }) => words);
    // An error's place has advice, and a term's its meaning. These are shown whole.
    const withText = (place) => {
      const section = byAddress.get(addressOf(place)) ?? place;
      return { ...section, text: place.about || excerpt(section, queries) };
    };
    const [first] = placesFor(places, table, query);
    const others = ranked(sections, queries).map((section) => ({ ...section, about: "" }));
    const all = [...first, ...others].slice(0, MOST);
    const results = all.filter((one, i) => all.map(addressOf).indexOf(addressOf(one)) === i);

    Search.stopPulse();
    Search.title.textContent = say("Search results");
    Search.output.append(
      ...results.map(withText).map((result) =>
        create(h("li", {}, [
          h("a", { href: addressOf(result) }, marked(result.title, words)),
          h("p", { class: "context" }, marked(result.text, words)),
        ]))
      ),
    );
    Search.status.textContent = results.length > 0
      ? sayCount("The best match:", "The {n} best matches:", results.length)
      : say("Nothing matches. Try a shorter word, or the English term.");
  };
}
