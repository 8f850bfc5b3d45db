// What a reader reads, as whole sentences with named slots: the twin of ../messages.py.
// The catalogue, `t2lMessages`, maps the English to the reader's language. On the site it is the
// page's global, and in Jupyter a constant of each widget's own module.

/** A string if every slot holds text or a number, and otherwise a list of text and elements. */
function fill(message, slots) {
  if (!slots) return message;
  const parts = message.split(/\{(\w+)\}/).map((part, i) => {
    if (i % 2 === 0) return part;
    if (!(part in slots)) throw new Error(`"${message}" was given no ${part}.`);
    return slots[part];
  });
  return parts.some((part) => part instanceof Object) ? parts : parts.join("");
}

const translated = (message) =>
  // deno-lint-ignore no-undef
  typeof t2lMessages === "undefined" ? message : t2lMessages?.get(message) ?? message;

/** The message in the reader's language, with each `{slot}` filled. A slot may hold an element. */
export const say = (message, slots) => fill(translated(message), slots);

/** As `say`, for a message whose words depend on the count `{n}`. */
export const sayCount = (one, many, n, slots) =>
  say(Number(n) === 1 ? one : many, { n: n.toLocaleString("en-US"), ...slots });

/** Mark a message that stands in a table, and goes through `say` when it is shown. */
export const toSay = (message) => message;

/** One sentence after another. A full-width mark brings its own space. */
export const together = (...sentences) =>
  sentences.map((one, i) =>
    i + 1 < sentences.length && !/[。？！：；）]$/.test(one) ? `${one} ` : one
  )
    .join("");
