"""What a linear layer does to the plane, and what a second layer adds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import traitlets

from t2l.figures.kit.live import LiveFigure

if TYPE_CHECKING:
    from torch import nn

REACH = 2.0  # of each weight and bias, so that the handles stay in the picture
_SECOND_WEIGHT, _SECOND_BIAS = [[1.0, -0.5], [0.5, 1.0]], [0.0, -0.5]


def _parameter(start: float) -> traitlets.Float[float, float]:
    return traitlets.Float(start, min=-REACH, max=REACH).tag(sync=True)


class LinearPlane(LiveFigure):
    """A grid and a cup, before and after a linear layer whose weight and bias you can drag.

    `w01` is `weight[0, 1]` as PyTorch stores it: from input 1 to output 0. A second, fixed layer
    follows the first, and `between` is what stands between the two.
    """

    w00, w01 = _parameter(1.2), _parameter(0.5)
    w10, w11 = _parameter(-0.3), _parameter(1.1)
    b0, b1 = _parameter(0.4), _parameter(0.3)
    between = traitlets.Enum(["nothing", "ReLU", "GELU"], "nothing").tag(sync=True)

    @classmethod
    def _constants(cls) -> dict[str, object]:
        return {"second": {"weight": _SECOND_WEIGHT, "bias": _SECOND_BIAS}}

    def network(self) -> nn.Sequential:
        """What the figure now shows, in PyTorch: the first layer, what is between, the second."""
        import torch
        from torch import nn

        def layer(weight: list[list[float]], bias: list[float]) -> nn.Linear:
            made = nn.Linear(2, 2, device="meta")
            made.weight, made.bias = (nn.Parameter(torch.tensor(t)) for t in (weight, bias))
            return made

        between = {"nothing": nn.Identity(), "ReLU": nn.ReLU(), "GELU": nn.GELU("tanh")}
        first = layer([[self.w00, self.w01], [self.w10, self.w11]], [self.b0, self.b1])
        return nn.Sequential(first, between[self.between], layer(_SECOND_WEIGHT, _SECOND_BIAS))
