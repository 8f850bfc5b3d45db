"""The size of the activations through a stack of freshly initialised layers."""

from math import sqrt
from typing import Any

import traitlets

from t2l.figures.kit.live import LiveFigure

# Each scheme gives a square layer's weights a scale of `factor / H**power`.
_SCHEMES = {
    "default": {"title": "nn.Linear", "rule": "1/√(3H)", "factor": 1 / sqrt(3), "power": 0.5},
    "xavier": {"title": "Xavier", "rule": "1/√H", "factor": 1, "power": 0.5},
    "kaiming": {"title": "Kaiming", "rule": "√(2/H)", "factor": sqrt(2), "power": 0.5},
    "small": {"title": "Always 0.02", "rule": "0.02", "factor": 0.02, "power": 0},
    "unit": {"title": "Always 1", "rule": "1", "factor": 1, "power": 0},
}


class ActivationScale(LiveFigure):
    """Random numbers pass through L fresh layers, and fade, hold or explode by initialisation.

    Each layer is the nonlinearity, then a product with an [H,H] weight and no bias. The browser
    draws the weights and does the products. `times` multiplies the chosen scheme's weights.
    """

    scheme = traitlets.Enum(list(_SCHEMES), "default").tag(sync=True)
    nonlinearity = traitlets.Enum(["none", "ReLU", "tanh"], "ReLU").tag(sync=True)
    L = traitlets.Int(12, min=1, max=32).tag(sync=True)
    H = traitlets.Int(128, min=8, max=256).tag(sync=True)
    times = traitlets.Float(1.0, min=0.25, max=4.0).tag(sync=True)

    @classmethod
    def _constants(cls) -> dict[str, Any]:
        return {"schemes": [{"name": name, **scheme} for name, scheme in _SCHEMES.items()]}
