"""The shapes and costs of one linear layer, for an input of any rank."""

from typing import Any

import sympy
import traitlets

from t2l.figures.kit.live import LiveFigure
from t2l.ledger.expressions import to_json


class LinearShapes(LiveFigure):
    """A linear layer's input, weight, bias and output as blocks, at sizes that you set.

    `leading` names the input's axes before the last one.
    """

    in_features = traitlets.Int(8, min=1, max=32).tag(sync=True)
    out_features = traitlets.Int(16, min=1, max=32).tag(sync=True)
    bias = traitlets.Bool(True).tag(sync=True)
    leading = traitlets.Enum(["", "B", "B,S", "B,Nh,S"], "B,S").tag(sync=True)
    B = traitlets.Int(2, min=1, max=4).tag(sync=True)
    Nh = traitlets.Int(2, min=1, max=3).tag(sync=True)
    S = traitlets.Int(3, min=1, max=6).tag(sync=True)

    @classmethod
    def _constants(cls) -> dict[str, Any]:
        rows, n_in, n_out, bias = sympy.symbols("rows in out bias", integer=True)
        return {
            "parameters": to_json(n_out * n_in + bias * n_out),
            "flops": to_json(2 * rows * n_in * n_out),
        }
