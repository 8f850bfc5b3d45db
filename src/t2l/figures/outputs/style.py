"""The one matplotlib style of the book, for readers' own plots and for a `Plot`'s still picture."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap

from t2l.text.palette import HUES

# A picture cannot follow the page's theme, so it brings its own paper, and the colours for it.
PAPER, INK, RULE = "#ffffff", "#1f2430", "#dde1e7"
COLOURS = {hue: light for hue, (light, _dark) in HUES.items()}
ORDER = ("blue", "orange", "green", "pink", "violet", "red", "olive", "grey")

_COLOUR_MAPS = {
    "t2l": [PAPER, COLOURS["blue"]],  # from nothing to much
    "t2l_signed": [COLOURS["orange"], PAPER, COLOURS["blue"]],  # negative, zero, positive
}
_CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Microsoft YaHei", "SimHei"),
)


@cache
def _fonts() -> list[str]:
    """matplotlib's own font, then one for Chinese. It warns of any font that is not installed."""
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *[name for name in _CHINESE_FONTS if name in installed][:1]]


def settings() -> dict[Any, Any]:
    """The style, as matplotlib's `rcParams`."""
    for name, colours in _COLOUR_MAPS.items():
        if name not in matplotlib.colormaps:
            matplotlib.colormaps.register(LinearSegmentedColormap.from_list(name, colours))
    return {
        "figure.figsize": (5.6, 3.0),  # its text is still legible when a phone shrinks it
        "figure.dpi": 110,
        "figure.constrained_layout.use": True,
        **dict.fromkeys(("figure.facecolor", "axes.facecolor", "savefig.facecolor"), PAPER),
        **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
        "font.family": _fonts(),
        "font.size": 11,
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.edgecolor": COLOURS["grey"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.prop_cycle": cycler(color=[COLOURS[hue] for hue in ORDER]),
        "grid.color": RULE,
        "legend.frameon": False,
        "legend.fontsize": 10,
        "image.cmap": "t2l",
        "image.interpolation": "nearest",
    }


def use_style() -> None:
    """Give matplotlib the book's colours, and the colour maps `t2l` and `t2l_signed`."""
    matplotlib.rcParams.update(settings())


@cache
def _drawable() -> frozenset[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[f])) for f in _fonts())
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())


def plain_labels(texts: Iterable[str]) -> list[str]:
    """Any text, made safe for matplotlib, which reads `$x$` as maths.

    A character that no font here can draw is spelt as its code point, not left as an empty box.
    """

    def spell(character: str) -> str:
        if character == "$":
            return r"\$"
        return character if ord(character) in _drawable() else f"U+{ord(character):04X}"

    return ["".join(map(spell, text)) for text in texts]
