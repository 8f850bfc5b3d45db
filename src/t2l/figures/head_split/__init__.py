"""The split into heads and the merge, one `view` or `transpose` at a time."""

import traitlets

from t2l.figures.kit.live import LiveFigure


class HeadSplit(LiveFigure):
    """A small tensor split into heads and merged again, with its flat memory and its strides.

    `step` counts the operations done, from 0 to 5. `bug` puts a `view` in place of each transpose.
    """

    _linked = ("B", "S", "Nh", "Dh", "step", "bug", "colour")

    B = traitlets.Int(1, min=1, max=2).tag(sync=True)
    S = traitlets.Int(3, min=1, max=5).tag(sync=True)
    Nh = traitlets.Int(2, min=1, max=4).tag(sync=True)
    Dh = traitlets.Int(2, min=2, max=4).tag(sync=True)
    step = traitlets.Int(0, min=0, max=5).tag(sync=True)
    bug = traitlets.Bool(False).tag(sync=True)
    colour = traitlets.Enum(("token", "head"), "token").tag(sync=True)
