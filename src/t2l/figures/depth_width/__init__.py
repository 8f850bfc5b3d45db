"""Depth against width: what more layers cost, and what wider ones do."""

from typing import Any

import traitlets

from t2l.figures.kit.live import LiveFigure
from t2l.ledger import export


class DepthWidth(LiveFigure):
    """GPT-2 and a model of your own sizes as two buildings, with their parameters and FLOPs.

    A building has `L` floors, each `H` by `H`. The FLOPs are for one sequence of `S` tokens.
    """

    _linked = ("L", "H", "S")

    L = traitlets.Int(12, min=1, max=128).tag(sync=True)
    H = traitlets.Int(768, min=64, max=16_384).tag(sync=True)
    S = traitlets.Int(8, min=1, max=1024).tag(sync=True)

    @classmethod
    def _constants(cls) -> dict[str, Any]:
        return {"spec": export.spec(["gpt2"])}
