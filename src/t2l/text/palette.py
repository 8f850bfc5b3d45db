"""One colour per axis, for light and dark pages. A colour always comes with its letter.

The hues follow Okabe and Ito's colour-blind-safe set, darkened or lightened until text in them
has a contrast of 4.5 against the page. Axes that are parts of one another share a hue.
"""

from html import escape

HUES = {
    "orange": ("#9c5700", "#f5b041"),
    "green": ("#00725a", "#3fd0a4"),
    "blue": ("#0863a8", "#6cb8f2"),
    "pink": ("#ac3577", "#f09bc8"),
    "violet": ("#6146c2", "#b5a4ff"),
    "red": ("#b93a0b", "#ff9470"),
    "olive": ("#666200", "#d8d256"),
    "grey": ("#566070", "#aab4c3"),
}

AXES = {
    "B": "orange",
    "S": "green",
    "H": "blue",
    "V": "pink",
    "Nh": "violet",
    "Nkv": "violet",
    "Dh": "red",
    "F": "olive",
    "L": "grey",
}


def colour(axis: str) -> str:
    """A CSS colour for an axis, which follows the page's theme; grey for an unknown axis."""
    light, dark = HUES[AXES.get(axis, "grey")]
    return f"light-dark({light},{dark})"


def axis_html(axis: str, text: object = None) -> str:
    """An axis's letter, or other text that belongs to the axis, in the axis's colour."""
    shown = escape(str(axis if text is None else text))
    return f'<b style="color:{colour(axis)}">{shown}</b>'
