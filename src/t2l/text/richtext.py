"""Tables and shapes as plain text and as HTML, for results that show themselves in a notebook.

An axis gets its colour inside square brackets, and anywhere in code that is a formula.
`js/axes.js` is the browser's twin of that rule.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from t2l.text import captions
from t2l.text.palette import AXES, axis_html

_BRACKETS = re.compile(r"\[[^\[\]]*\]")
# What continues a name. A Chinese character does not, though `\b` takes it for a letter.
_LETTER = "[0-9A-Za-z_À-ÖØ-öø-ɏ]"
_NAME = rf"(BS|{'|'.join(AXES)})(?!\.?{_LETTER})"
_AXIS = re.compile(rf"(?<!{_LETTER}){_NAME}(=[0-9]+(?:,[0-9]{{3}})*)?")
_FORMULA = re.compile(rf"(?:{_NAME}|[0-9 \n\[\],，.·×*→=≠≈≤≥/+\-−()²√])+")
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)? ?(%|×|[a-zA-Z/]{0,8})|[-–]?")


def paint_axes(html: str) -> str:
    """Colour every axis in text that is already escaped."""

    def paint(axis: re.Match[str]) -> str:
        if axis[1] == "BS":
            return axis_html("B") + axis_html("S") + (axis[2] or "")
        return axis_html(axis[1], axis[0])

    return _AXIS.sub(paint, html)


def paint_shapes(html: str) -> str:
    """Colour the axes inside square brackets, in text that is already escaped."""
    return _BRACKETS.sub(lambda shape: paint_axes(shape[0]), html)


def with_axes(text: str) -> str:
    """Escape text for HTML, and colour the axes inside square brackets: `[B=2, S, H]`."""
    return paint_shapes(escape(text, quote=False))


def is_formula(code: str) -> bool:
    """Whether code is only axes, numbers and signs: a shape or a cost, and not Python."""
    return _FORMULA.fullmatch(code) is not None


def with_code(text: str) -> str:
    """Like `with_axes`, for prose in which `backticks` mark code."""

    def code(part: str) -> str:
        return f"<code>{paint_axes(part) if is_formula(part) else with_axes(part)}</code>"

    return "".join(code(p) if i % 2 else with_axes(p) for i, p in enumerate(text.split("`")))


def _columns(text: str) -> int:
    """How many terminal columns the text takes: a Chinese character takes two."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


@dataclass(frozen=True, repr=False)
class Rich:
    """An output with two faces. `str()` and a terminal get the text; a notebook gets the HTML."""

    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # Without mathjax_ignore, JupyterLab sets a reader's "$5 and $6" as maths.
        return f'<div class="t2l-output mathjax_ignore">{self.html}</div>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> Rich:
    """A table. Integers get thousands separators, and columns of numbers align right.

    >>> t2l.text.table(["token", "ID"], [("coffee", 6891), ("a", 257)])
    token      ID
    coffee  6,891
    a         257
    """
    given = [[f"{c:,}" if type(c) is int else str(c) for c in row] for row in rows]
    header, caption = captions.each(header), captions.one(caption)
    cells = list(zip(*map(captions.each, zip(*given, strict=True)), strict=True))
    numeric = [all(_NUMBER.fullmatch(row[i]) for row in cells) for i in range(len(header))]
    widths = [max(map(_columns, column)) for column in zip(header, *cells, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (g + c if n else c + g for c, g, n in zip(row, gaps, numeric, strict=True))
        return "  ".join(padded).rstrip()

    def html_row(row: Sequence[str], tag: str) -> str:
        sides = ["right" if number else "left" for number in numeric]
        inside = (
            f'<{tag} style="text-align:{side}">{with_axes(cell)}</{tag}>'
            for cell, side in zip(row, sides, strict=True)
        )
        return f"<tr>{''.join(inside)}</tr>"

    lines = ([caption] if caption else []) + [line(row) for row in (header, *cells)]
    title = f"<p>{with_axes(caption)}</p>" if caption else ""
    body = "".join(html_row(row, "td") for row in cells)
    html = f"{title}<table><thead>{html_row(header, 'th')}</thead><tbody>{body}</tbody></table>"
    return Rich("\n".join(lines), html)
