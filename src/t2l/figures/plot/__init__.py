"""Line charts of what a notebook has computed or measured."""

from __future__ import annotations

import base64
import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import traitlets

from t2l.errors import Refusal
from t2l.figures.kit.live import LiveFigure
from t2l.text.messages import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _stored(value: Any) -> float | None:
    """A number as JSON holds it, to the digits that a chart shows. nan and inf become gaps."""
    number = float(value)
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else float(f"{number:.5g}")


@dataclass(frozen=True)
class Series:
    """One curve. `low` and `high` shade a band round it; `tips` name its points."""

    name: str
    x: Iterable[Any]
    y: Iterable[Any]
    style: Literal["line", "dashed", "dotted", "points"] = "line"
    hue: str | None = None  # an axis or a hue of the palette
    low: Iterable[Any] = ()
    high: Iterable[Any] = ()
    tips: Sequence[str] = ()

    def _as_json(self) -> dict[str, Any]:
        x, y, low, high = ([_stored(n) for n in v] for v in (self.x, self.y, self.low, self.high))
        if len(x) != len(y):
            raise Refusal(
                say(
                    "The series {name} has {x} x values and {y} y values.",
                    name=repr(self.name),
                    x=len(x),
                    y=len(y),
                )
            )
        columns = (x, y, self.tips) if self.tips else (x, y)
        return {
            "name": self.name,
            "style": self.style,
            "points": [list(point) for point in zip(*columns, strict=True)],
            "band": [list(row) for row in zip(x, low, high, strict=True)] if low else [],
            **({"hue": self.hue} if self.hue else {}),
        }


class Plot(LiveFigure):
    """Curves whose values can be read off with the pointer or the arrow keys.

    `x` and `y` label the axes, units included. `log_x` and `log_y` are True or a base.
    `rules` draws labelled horizontal lines. The title is the alt text, so say what is shown.
    """

    title = traitlets.Unicode().tag(sync=True)
    axes: traitlets.List[dict[str, Any]] = traitlets.List().tag(sync=True)
    series: traitlets.List[dict[str, Any]] = traitlets.List().tag(sync=True, measured=True)
    rules: traitlets.List[dict[str, Any]] = traitlets.List().tag(sync=True, measured=True)

    def __init__(
        self,
        *series: Series,
        title: str,
        x: str,
        y: str,
        log_x: bool | int = False,
        log_y: bool | int = False,
        y_range: tuple[float | None, float | None] = (None, None),
        rules: Mapping[str, float] | None = None,
    ) -> None:
        low, high = y_range
        super().__init__(
            title=title,
            axes=[{"label": x, "log": log_x}, {"label": y, "log": log_y, "min": low, "max": high}],
            series=[one._as_json() for one in series],
            rules=[{"label": label, "y": _stored(at)} for label, at in (rules or {}).items()],
        )

    @classmethod
    def _reworded(cls, state: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
        def labelled(item: dict[str, Any]) -> dict[str, Any]:
            return item | {"label": change(item["label"])}

        def curve(series: dict[str, Any]) -> dict[str, Any]:
            points = [[x, y, *map(change, tip)] for x, y, *tip in series["points"]]
            return series | {"name": change(series["name"]), "points": points}

        each = {"axes": labelled, "rules": labelled, "series": curve}
        return {
            name: change(value) if name == "title" else list(map(each[name], value))
            for name, value in state.items()
        }

    def to_matplotlib(self) -> Figure:
        """The same curves as a matplotlib figure in the book's style, to change or to save."""
        from matplotlib import pyplot

        from t2l.figures.plot.picture import draw

        # A notebook can show a figure only once its backend has loaded.
        pyplot.switch_backend(pyplot.get_backend())
        return draw(self)

    def _fallback(self) -> str:
        from t2l.figures.plot.picture import still

        with warnings.catch_warnings(action="ignore"):  # such as of a log axis with nothing on it
            picture = base64.b64encode(still(self)).decode()
        source = f"data:image/png;base64,{picture}"
        return f'<img src="{source}" alt="{escape(self._alt_text())}" style="max-width:100%">'

    def _alt_text(self) -> str:
        return self._described(self.title)

    @staticmethod
    def _described(title: str) -> str:
        stop = "。" if re.search("[一-鿿]", title) else "."
        return title.replace("`", "").rstrip(stop) + stop
