"""Markdown, passage by passage: each paragraph, heading, list item and table cell.

A passage is a catalogue's entry, with its lines joined. Code blocks and displayed maths are none.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

CHINESE_COLUMN = "中文"  # the glossary's: it and the English terms before it stand in any edition
UNTRANSLATED = (
    '<span lang="en" class="t2l-untranslated">{}</span> <small class="t2l-untranslated-note">'
    "（尚未翻译）</small>"
)

_SUMMARY = re.compile("(?<=<summary>).*?(?=</summary>)")


@cache
def parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").use(dollarmath_plugin)


def _has_words(inline: Token) -> bool:
    texts = (part.content for part in inline.children or () if part.type == "text")
    return any(re.search("[A-Za-z]{2}", text) for text in texts)


def _one_line(inline: Token) -> str:
    return re.sub(r"\s*\n\s*", " ", inline.content)


def _rows(tokens: list[Token]) -> Iterator[tuple[int, list[Token], int]]:
    """Each table row's line, its cells, and how many of the first are left as they are."""
    kept = 0
    for place, token in enumerate(tokens):
        if token.type == "tr_open" and token.map:
            end = next(n for n in range(place, len(tokens)) if tokens[n].type == "tr_close")
            cells = [cell for cell in tokens[place:end] if cell.type == "inline"]
            names = [cell.content for cell in cells]
            if is_header := tokens[place - 1].type == "thead_open":
                kept = names.index(CHINESE_COLUMN) + 1 if CHINESE_COLUMN in names else 0
            yield token.map[0], cells, 0 if is_header else kept


def rewrite(text: str, change: Callable[[str], str]) -> str:
    """The Markdown with `change` applied to each passage, from the first to the last."""
    tokens, lines = parser().parse(text), text.split("\n")
    rows = {line: (cells, kept) for line, cells, kept in _rows(tokens)}
    joined: set[int] = set()
    for place, token in enumerate(tokens):
        first, end = token.map or (0, 0)
        if token.type == "html_block":
            lines[first] = _SUMMARY.sub(lambda summary: change(summary[0]), lines[first])
        elif token.type == "tr_open":
            cells, kept = rows[first]
            texts = [
                change(cell.content) if n >= kept and _has_words(cell) else cell.content
                for n, cell in enumerate(cells)
            ]
            lines[first] = "| " + " | ".join(cell.replace("|", r"\|") for cell in texts) + " |"
        elif token.type in ("paragraph_open", "heading_open") and _has_words(tokens[place + 1]):
            inline = tokens[place + 1]
            marks = lines[first][: lines[first].rindex(inline.content.split("\n")[0].strip())]
            lines[first] = marks + change(_one_line(inline))
            joined.update(range(first + 1, end))
    return "\n".join(line for number, line in enumerate(lines) if number not in joined)


def passages(text: str) -> list[str]:
    found: list[str] = []

    def note(passage: str) -> str:
        found.append(passage)
        return passage

    rewrite(text, note)
    return found


def headings(text: str) -> list[str]:
    """Each heading's Markdown, in order. A translation has the same headings, in the same order."""
    tokens = parser().parse(text)
    return [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]


def translate(text: str, entries: Mapping[str, str]) -> str:
    """A passage that has no translation stays in English, and says so."""
    return rewrite(text, lambda passage: entries.get(passage) or UNTRANSLATED.format(passage))
