"""Byte-level byte-pair encoding (BPE): learn merges from text, then cut any text with them.

IDs are laid out as GPT-2's are: the 256 bytes, one ID per merge, then `<|endoftext|>`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from itertools import pairwise

import regex

from t2l.errors import Refusal
from t2l.text.messages import say

Pair = tuple[bytes, bytes]
Merges = list[Pair]
Word = tuple[bytes, ...]

END_OF_TEXT = "<|endoftext|>"

# A contraction, or a run of letters, digits or punctuation with one leading space, or white space.
PATTERN = regex.compile(
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
)

# GPT-2 numbers the bytes that are visible in Latin-1 first, so ID 0 is "!".
VISIBLE_BYTES = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTE_ORDER = VISIBLE_BYTES + [byte for byte in range(256) if byte not in VISIBLE_BYTES]


def split_words(text: str) -> list[bytes]:
    """Cut text into words, each as UTF-8. No merge ever crosses from one word to the next."""
    return [word.encode("utf-8") for word in PATTERN.findall(text)]


def single_bytes(word: bytes) -> Word:
    """A word before any merge: one piece per byte."""
    return tuple(bytes([byte]) for byte in word)


def count_pairs(words: Mapping[Word, int]) -> Counter[Pair]:
    """How often each pair of neighbouring pieces occurs, given how often each word does."""
    counts: Counter[Pair] = Counter()
    for pieces, occurrences in words.items():
        for pair in pairwise(pieces):
            counts[pair] += occurrences
    return counts


def merge_pair(pieces: Word, pair: Pair) -> Word:
    """Join every occurrence of the pair into one piece, from left to right."""
    merged: list[bytes] = []
    for piece in pieces:
        if merged and (merged[-1], piece) == pair:
            merged[-1] += piece
        else:
            merged.append(piece)
    return tuple(merged)


def train(text: str, n_merges: int) -> Merges:
    """Merge the commonest pair, again and again. Of equally common pairs, the first seen wins."""
    words: Mapping[Word, int] = Counter(map(single_bytes, split_words(text)))
    merges: Merges = []
    while len(merges) < n_merges and (counts := count_pairs(words)):
        [(pair, _)] = counts.most_common(1)
        merges.append(pair)
        words = {merge_pair(pieces, pair): n for pieces, n in words.items()}
    return merges


class BPE:
    """The tokenizer that a list of merges defines. `<|endoftext|>` in a text is plain text."""

    def __init__(self, merges: Merges) -> None:
        self.rank = {pair: rank for rank, pair in enumerate(merges)}
        self.vocab = [bytes([byte]) for byte in BYTE_ORDER]
        self.vocab += [left + right for left, right in merges]
        self.ids = {piece: i for i, piece in enumerate(self.vocab)}
        self.vocab.append(END_OF_TEXT.encode("utf-8"))
        self.vocab_size = len(self.vocab)

    def pieces(self, text: str) -> list[bytes]:
        """Within each word, apply the merges in the order in which they were learned."""
        return [piece for word in split_words(text) for piece in self._merged(word)]

    def _merged(self, word: bytes) -> list[bytes]:
        """What `merge_pair` makes of the word, taking the earliest known pair again and again.

        To search the whole word for each merge is slow on a long one. Here the known pairs wait
        in a heap, and a merge looks only at its two neighbours.
        """
        pieces = dict(enumerate(single_bytes(word)))  # each under the place of its first byte
        before = {start + 1: start for start in pieces}  # where the piece that ends here starts
        waiting: list[tuple[int, int]] = []  # a pair's rank, and its start

        def rank_at(start: int) -> int | None:
            left = pieces.get(start, b"")
            return self.rank.get((left, pieces.get(start + len(left), b"")))

        changed = set(pieces)
        while True:
            for start in changed:
                if (rank := rank_at(start)) is not None:
                    heappush(waiting, (rank, start))
            if not waiting:
                return list(pieces.values())
            earliest, changed = waiting[0][0], set()
            while waiting and waiting[0][0] == earliest:
                _, start = heappop(waiting)
                if rank_at(start) == earliest:  # or else a merge has taken one of its pieces
                    pieces[start] += pieces.pop(start + len(pieces[start]))
                    before[start + len(pieces[start])] = start
                    changed |= {before.get(start, start), start}

    def encode(self, text: str) -> list[int]:
        return [self.ids[piece] for piece in self.pieces(text)]

    def decode(self, ids: Iterable[int]) -> str:
        """Join the bytes first, since one character can span several tokens."""
        pieces = []
        for i in ids:
            if not 0 <= i < self.vocab_size:
                raise Refusal(
                    say(
                        "ID {id} is outside the vocabulary, 0 to {last}.",
                        id=i,
                        last=self.vocab_size - 1,
                    )
                )
            pieces.append(self.vocab[i])
        return b"".join(pieces).decode("utf-8", errors="backslashreplace")
