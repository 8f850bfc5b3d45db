"""Hold a translation to its source: what must be carried over, and how Chinese is set."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from t2l.text.captions import SLOT
from t2l.translation.prose import parser

_HAN = "[一-鿿]"
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万亿": 12, "亿": 8, "万": 4}
_NUMBER = re.compile(rf"(\d+(?:,\d{{3}})*(?:\.\d+)?)(?: ?({'|'.join(_SCALES)}))?")
_SHAPE = re.compile(r"\[(?:[A-Z][a-z]{0,2}|[^A-Za-z\[\]一-鿿])+\]")
_COUNTED = (  # a number that the English spells out may become digits
    "zero one|first|single|once two|second|twice|double three|third four|fourth five|fifth "
    "six|sixth seven eight nine ten eleven twelve|twelfth|dozen thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_SPELT = {words: n for n, words in enumerate(_COUNTED.split())} | {
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "hundred": 100,
    "thousand": 1000,
    "million": 10**6,
    "billion": 10**9,
}


class _Parts(NamedTuple):
    words: str  # with a space for each of the rest
    code: set[str]
    maths: set[str]
    links: set[str]
    tags: set[str]
    bold: int


def _markdown_parts(text: str) -> _Parts:
    tokens = parser().parseInline(text)[0].children or []

    def contents(kind: str) -> set[str]:
        return {token.content for token in tokens if token.type == kind}

    return _Parts(
        " ".join(token.content for token in tokens if token.type == "text"),
        contents("code_inline"),
        contents("math_inline"),
        {str(token.attrs["href"]) for token in tokens if token.type == "link_open"},
        contents("html_inline"),
        sum(token.type == "strong_open" for token in tokens),
    )


def _message_parts(text: str) -> _Parts:
    pieces = text.split("`")
    words = SLOT.sub(" ", " ".join(pieces[::2]))
    flags = set(re.findall(r"(?<![A-Za-z-])--[a-z][a-z-]*", words))
    return _Parts(words, set(pieces[1::2]) | flags, set(), set(), set(), 0)


def _numbers(text: str) -> set[Decimal]:
    """By value, so that 7 billion is 70 亿."""
    found = _NUMBER.findall(text)
    return {Decimal(n.replace(",", "")).scaleb(_SCALES.get(scale, 0)) for n, scale in found}


def _spelt(text: str) -> set[Decimal]:
    return {Decimal(n) for words, n in _SPELT.items() if re.search(rf"(?i)\b({words})", text)}


def _difference(what: str, wanted: set[str], given: set[str]) -> Iterator[str]:
    if lost := wanted - given:
        yield f"lacks the {what} {', '.join(sorted(lost))}"
    if added := given - wanted:
        yield f"adds the {what} {', '.join(sorted(added))}"


def _is_simplified(character: str) -> bool:
    return bool(character.encode("gb2312", errors="ignore"))


def faults(english: str, chinese: str, is_markdown: bool) -> list[str]:
    """What is wrong with a translation, each as a few words."""
    source, target = map(_markdown_parts if is_markdown else _message_parts, (english, chinese))
    found: list[str] = []
    for what in ("code", "maths", "links", "tags"):
        found += _difference(what, getattr(source, what), getattr(target, what))
    if not is_markdown:
        found += _difference("slot", set(SLOT.findall(english)), set(SLOT.findall(chinese)))
        if any(SLOT.sub("", english).count(b) != SLOT.sub("", chinese).count(b) for b in "{}"):
            found.append("has a brace that is not a slot's")
    found += _difference("shape", *(set(_SHAPE.findall(p.words)) for p in (source, target)))
    wanted, given = _numbers(source.words), _numbers(target.words)
    given -= _spelt(source.words) - wanted
    found += _difference("number", *({f"{n.normalize():f}" for n in s} for s in (wanted, given)))
    if source.bold != target.bold or target.words.count("*") > source.words.count("*"):
        found.append("differs in what is bold, or has an * that Markdown does not read as a mark")
    if odd := {c for c in re.findall(_HAN, chinese) if c not in english and not _is_simplified(c)}:
        found.append(f"has {''.join(sorted(odd))}, which is not a common simplified character")
    tight = re.search(f"{_HAN}[A-Za-z0-9]|[A-Za-z0-9]{_HAN}|{_HAN}[,;:?!]", target.words)
    if tight and tight[0] not in english:
        found.append(f"needs a space or a full-width mark in {tight[0]}")
    return found
