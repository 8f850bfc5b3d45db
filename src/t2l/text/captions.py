"""Translate the words that a notebook gives to a figure, so that its code is one in every language.

They arrive finished, with any f-string filled in. So a catalogue's entry with `{slots}` is a
pattern here, and what stood in a slot is carried over.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from t2l.text.languages import language, translations

SLOT = re.compile(r"\{(\w+)\}")

_NEXT_SENTENCE = re.compile(r"\. [A-Z]")
_ENGLISH_WORD = re.compile(r"(?<![A-Za-z])[a-z]{2,}")
_ONE_WORD = re.compile("[A-Za-z]{2,}")
_DISTINCT = 8  # letters: a pattern with fewer, such as "{a} of {b}", would fit a reader's own text
_ONLY_NUMBERS = 3  # letters: a pattern with fewer needs a number or code to go by


def _letters(pattern: str) -> int:
    return sum(map(str.isalpha, SLOT.sub("", pattern)))


def _distinctness(pattern: str) -> tuple[int, int]:
    return _letters(pattern), len(SLOT.sub("", pattern))


def _is_value(text: str) -> bool:
    """Whether this is a number, a name or code, and not someone's prose."""
    words = _ENGLISH_WORD.findall(re.sub("`.*?`", "", text))
    return not words or (len(words) == 1 and not text.replace(" ", "").isalpha())


class Phrasebook:
    """Finds the translation of a finished text."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self._entries = entries
        patterns = sorted(filter(SLOT.search, entries), key=_distinctness, reverse=True)
        # With each, its longest fixed part, by which nearly all texts are told apart quickly.
        self._patterns = [(one, max(SLOT.split(one)[::2], key=len)) for one in patterns]

    def _slots(self, pattern: str, text: str) -> dict[str, str] | None:
        parts = SLOT.split(pattern)
        fixed, names = parts[::2], parts[1::2]
        if not (match := re.fullmatch("(.+?)".join(map(re.escape, fixed)), text, re.DOTALL)):
            return None
        unknown = self._unknown(match.groups())
        if any(map(_NEXT_SENTENCE.search, unknown)):
            return None
        if _letters(pattern) < _DISTINCT and not all(map(_is_value, unknown)):
            return None
        if len(unknown) == len(names) and not _letters(pattern):  # "{a}, {b}" fits any shape
            return None
        if unknown and _letters(pattern) < _ONLY_NUMBERS and not re.search(r"[\d`]", text):
            return None
        return dict(zip(names, match.groups(), strict=True))

    def source_of(self, text: str) -> tuple[str, dict[str, str]] | None:
        """The entry from which the text was made, and what filled its slots."""
        if text in self._entries:
            return text, {}
        if not re.search("[A-Za-z]", text):
            return None
        tried = ((one, self._slots(one, text)) for one, part in self._patterns if part in text)
        fitting = [(pattern, slots) for pattern, slots in tried if slots is not None]
        return min(fitting, key=lambda fit: self._left_over(fit[1]), default=None)

    def _unknown(self, values: Iterable[str]) -> list[str]:
        return [value for value in values if self._entries.get(value, value) == value]

    def _left_over(self, slots: dict[str, str]) -> int:
        """How many letters would stay in English."""
        return sum(map(_letters, self._unknown(slots.values())))

    def tokens_among(self, texts: Iterable[str]) -> set[str]:
        """The words of a row or a column, if it holds tokens, which are never translated.

        The "key" of "monkey" looks like a label. What gives tokens away is an unknown word.
        """
        words = set(filter(_ONE_WORD.fullmatch, texts))
        return set() if all(map(self.source_of, words)) else words

    def translate(self, text: str) -> str:
        """A text that it does not know stays as it is."""
        if not (found := self.source_of(text)):
            return text
        entry, slots = found
        filled = {name: self._entries.get(value, value) for name, value in slots.items()}
        return SLOT.sub(lambda slot: filled.get(slot[1], slot[0]), self._entries[entry])


@cache
def _phrasebook(language: str) -> Phrasebook:
    return Phrasebook(translations(language, "captions/*"))


def one(text: str) -> str:
    """One of the book's own captions or labels in the reader's language. Any other text stays."""
    return _phrasebook(language()).translate(text) if text else text


def each(texts: Iterable[str]) -> list[str]:
    """The captions of a row or a column. Its tokens stay."""
    texts = list(texts)
    tokens = _phrasebook(language()).tokens_among(texts)
    return [text if text in tokens else one(text) for text in texts]
