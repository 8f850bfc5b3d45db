"""A tiled matrix product, step by step, with every number that it moves counted."""

import traitlets

from t2l.figures.kit.live import LiveFigure


class TileSweep(LiveFigure):
    """Tiles sweeping the product of X and W. Each cell counts its trips to or from main memory.

    X is [BS,H] and W is [H,V]. A `step` past the last one shows the finished product.
    """

    _linked = ("B", "S", "H", "V", "tile", "step")

    B = traitlets.Int(2, min=1, max=4).tag(sync=True)
    S = traitlets.Int(3, min=1, max=4).tag(sync=True)
    H = traitlets.Int(4, min=1, max=8).tag(sync=True)
    V = traitlets.Int(10, min=1, max=16).tag(sync=True)
    tile = traitlets.Int(2, min=1, max=16).tag(sync=True)
    step = traitlets.Int(0, min=0, max=4 * 4 * 8 * 16).tag(sync=True)
