// Byte-level BPE for every number of merges at once. Between two bytes lies a seam, and each seam is
// closed by one merge or by none. The first n merges close the seams whose rank is below n.

const BYTES = 256;
const SPECIAL = -1; // the seams inside <|endoftext|>, which are never open
const encoder = new TextEncoder();
const key = (left, right) => left * 2 ** 20 + right;
const rankings = new WeakMap();

export const utf8 = (text) => [...encoder.encode(text)];

/** `merges[rank]` is a pair of IDs. Ranks may be missing. */
function ranking(merges) {
  if (!rankings.has(merges)) {
    const entries = Object.entries(merges).map(([rank, pair]) => [key(...pair), Number(rank)]);
    rankings.set(merges, new Map(entries));
  }
  return rankings.get(merges);
}

/** For each byte of a word, the rank of the merge that joins it to the byte before. */
function wordSeams(ids, ranks) {
  const seams = ids.map(() => Infinity);
  const rankOf = (left, right) => (left && ranks.get(key(left.id, right.id))) ?? Infinity;
  let pieces = ids.map((id, start) => ({ id, start }));
  for (;;) {
    const best = Math.min(...pieces.map((piece, i) => rankOf(pieces[i - 1], piece)));
    if (best === Infinity) return seams;
    const merged = [];
    for (const piece of pieces) {
      if (rankOf(merged.at(-1), piece) === best) {
        merged.at(-1).id = BYTES + best;
        seams[piece.start] = best;
      } else merged.push(piece);
    }
    pieces = merged;
  }
}

/** The text's bytes, their IDs and the seam before each. */
export function findSeams(text, merges, { pattern, byte_ids, end_of_text }) {
  const idsOf = (part) => utf8(part).map((byte) => byte_ids[byte]);
  const marker = utf8(end_of_text).map((_, i) => (i === 0 ? Infinity : SPECIAL));
  const seams = text.split(end_of_text).flatMap((part, i) => {
    const words = part.match(new RegExp(pattern, "gu")) ?? [];
    const inside = words.flatMap((word) => wordSeams(idsOf(word), ranking(merges)));
    return i === 0 ? inside : [...marker, ...inside];
  });
  return { bytes: utf8(text), ids: idsOf(text), seams };
}

/**
 * The tokens after `n` merges: each with its `id`, its bytes from `start` up to `end`, and, if a
 * merge made it, that merge's `rank` and the `seam` that it closed.
 */
export function cut({ ids, seams }, n) {
  const tokens = [];
  seams.forEach((rank, i) => {
    if (rank >= n) return tokens.push({ id: ids[i], start: i, end: i + 1 });
    const token = tokens.at(-1);
    token.end = i + 1;
    if (rank === SPECIAL) token.id = BYTES + n;
    else if (rank > (token.rank ?? -1)) Object.assign(token, { id: BYTES + rank, rank, seam: i });
  });
  return tokens;
}

/** `[n, S]` for no merges, then for each number of merges at which the text gets shorter. */
export function shortenings({ seams }) {
  const closing = seams.filter((rank) => rank >= 0 && rank < Infinity).sort((a, b) => a - b);
  const longest = seams.filter((rank) => rank >= 0).length;
  return [[0, longest], ...new Map(closing.map((rank, i) => [rank + 1, longest - i - 1]))];
}

/** The bytes, the merges and <|endoftext|>. */
export const vocabularySize = (n) => BYTES + n + 1;
