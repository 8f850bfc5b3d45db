"""A small still drawing of one step: tensors as grids of cells, with signs and words between them.

It is HTML with inline styles, so that it suits either theme, wraps on a phone, and shows in a
notebook that has not been run.
"""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from t2l.errors import Refusal
from t2l.text import captions
from t2l.text.messages import say
from t2l.text.palette import AXES, HUES
from t2l.text.richtext import Rich, with_axes, with_code

MOST_CELLS = 160


class Grid:
    """A matrix in a `sketch`.

    title: what stands above it, such as `X [BS,H]`. Axes in brackets get their colours.
    cells: a small tensor or nested list to print, or a tuple `(rows, columns)` for blank cells.
    hue: the axis whose colour the cells take.
    mark: an index of the cells to stress, such as `np.s_[1, :]`, or a matrix of booleans.
    absent: likewise, the cells that are masked or never stored. They are drawn empty and dashed.
    parts: for each cell, a number that chooses its colour in place of `hue`. It is broadcast.
    rows, columns: a label for each.
    note: small print below it.
    digits: decimal places, where the numbers are not whole.
    """

    def __init__(
        self,
        title: str,
        cells: Any,
        hue: str = "",
        *,
        mark: Any = None,
        absent: Any = None,
        parts: Any = None,
        rows: Sequence[str] = (),
        columns: Sequence[str] = (),
        note: str = "",
        digits: int = 2,
    ) -> None:
        values = np.full(cells, "") if isinstance(cells, tuple) else np.array(_plain(cells))
        values = np.atleast_2d(values)
        if values.ndim > 2 or not 0 < values.size <= MOST_CELLS:
            slots = {"most": MOST_CELLS, "shape": list(values.shape)}
            raise Refusal(say("A Grid is a matrix of 1 to {most} cells, not {shape}.", **slots))
        for labels, size in zip((rows, columns), values.shape, strict=True):
            if len(labels) not in (0, size):
                slots = {"title": title, "shape": list(values.shape), "count": len(labels)}
                raise Refusal(say("{title} is {shape}, but has {count} labels.", **slots))
        self._title, self._note, self._hue = captions.one(title), captions.one(note), hue
        self._rows, self._columns = captions.each(rows), captions.each(columns)
        self._texts = _texts(values, digits)
        self._marked, self._absent = _chosen(mark, values.shape), _chosen(absent, values.shape)
        self._parts = None if parts is None else np.broadcast_to(_plain(parts), values.shape)

    def _cell(self, row: int, column: int) -> str:
        if self._absent[row, column]:
            return '<span style="border:1px dashed #8889"></span>'
        hue = AXES.get(self._hue, "grey")
        if self._parts is not None:
            hue = list(HUES)[self._parts[row, column] % len(HUES)]
        marked = self._marked[row, column]
        strength = 45 if marked else 10 if self._marked.any() else 28
        style = f"background:{_wash(hue, strength)};border:1px solid "
        style += f"{_wash(hue, 100)};font-weight:600" if marked else "#8885"
        text = escape(self._texts[row][column])
        return f'<span style="{style}{";padding:1px 4px" if text else ""}">{text}</span>'

    def _html(self) -> str:
        height, width = self._marked.shape
        corner = ["<span></span>"] if self._rows else []
        cells = [*corner, *map(_label, self._columns)] if self._columns else []
        for row in range(height):
            cells += [_label(self._rows[row], "right")] if self._rows else []
            cells += [self._cell(row, column) for column in range(width)]
        side = "auto " if self._rows else ""
        layout = (
            f"display:inline-grid;grid-template-columns:{side}repeat({width},minmax(15px,1fr));"
            "grid-auto-rows:minmax(15px,auto);gap:1px;font-size:12.5px;white-space:pre"
        )
        note = f"<div><small>{with_code(self._note)}</small></div>" if self._note else ""
        grid = f'<div style="{layout}">{"".join(cells)}</div>'
        return f"<div><div>{with_axes(self._title)}</div>{grid}{note}</div>"


def _wash(hue: str, percent: int) -> str:
    """Midway between the hue's two themes. Until a cell has run, Jupyter drops `light-dark()`."""
    light, dark = (bytes.fromhex(code[1:]) for code in HUES[hue])
    red, green, blue = ((a + b) // 2 for a, b in zip(light, dark, strict=True))
    return f"rgba({red},{green},{blue},{percent / 100:g})"


def _plain(value: Any) -> Any:
    """A tensor on any device as nested lists. Anything else stays as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def _texts(values: np.ndarray, digits: int) -> list[list[str]]:
    if values.dtype.kind != "f":
        return np.reshape(captions.each(values.astype(str).flat), values.shape).tolist()
    places = 0 if (values == values.round()).all() else digits
    return [
        [f"{n:z.{places}f}".replace("inf", "∞").replace("-", "−") for n in row] for row in values
    ]


def _chosen(index: Any, shape: tuple[int, ...]) -> np.ndarray:
    chosen = np.zeros(shape, dtype=bool)
    if index is not None:
        chosen[_plain(index)] = True
    return chosen


def _label(text: str, side: str = "center") -> str:
    return f'<span style="padding:1px 4px;text-align:{side}">{escape(text)}</span>'


def sketch(*lines: Sequence[Grid | str], caption: str) -> Rich:
    """Each line is a list of grids, with signs or a few words between them.

    The caption says what to see, also to those who cannot see it. A line that is too wide wraps,
    and a sign goes down with the grid after it.

    >>> X, W = t2l.figures.Grid("X [S,H]", (3, 4), "H"), t2l.figures.Grid("W [H,V]", (4, 6), "V")
    >>> t2l.figures.sketch([X, "×", W], caption="H is summed away.")
    X [S,H] × W [H,V]
    H is summed away.
    """
    flex = "display:flex;align-items:center;justify-content:center;gap:8px 12px"
    texts, drawn, caption = [], [], captions.one(caption)
    for given in lines:
        line = [item if isinstance(item, Grid) else captions.one(item) for item in given]
        groups = [""]
        for item in line:
            if isinstance(item, Grid):
                groups[-1] += item._html()
                groups.append("")
            else:
                groups[-1] += f'<div style="max-width:9em">{with_code(item)}</div>'
        inside = "".join(f'<div style="{flex}">{group}</div>' for group in groups if group)
        drawn.append(f'<div style="{flex};flex-wrap:wrap;margin-bottom:10px">{inside}</div>')
        texts.append(" ".join(item._title if isinstance(item, Grid) else item for item in line))
    label = escape(". ".join(texts).replace("`", ""))
    picture = (
        f'<div role="img" aria-label="{label}" style="text-align:center">{"".join(drawn)}</div>'
    )
    return Rich(
        "\n".join([*texts, caption]).replace("`", ""),
        f'<div class="t2l-sketch">{picture}<p style="text-align:center">'
        f"{with_code(caption)}</p></div>",
    )
