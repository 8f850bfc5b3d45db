"""The flow explorer: every tensor between the token IDs and the logits, at any size."""

from typing import Any

import traitlets

from t2l.figures.kit.live import LiveFigure
from t2l.ledger import export
from t2l.ledger.architecture import architecture
from t2l.ledger.costs import Cost, cost

# Dense models whose heads divide H evenly, which is all that chapter 1 knows of.
MODELS = (
    *("toy", "gpt2", "smollm2-135m", "qwen2.5-0.5b"),
    *("llama-3.2-1b", "llama-2-7b", "llama-3.1-8b", "llama-3.1-405b"),
)
MODEL_AXES = ("H", "V", "L", "Nh")


def _sizes(model: str) -> dict[str, int]:
    return {axis: architecture(model).sizes[axis] for axis in MODEL_AXES}


class FlowExplorer(LiveFigure):
    """The tensors from token IDs to logits, drawn as blocks, with the FLOPs and bytes of each.

    Choosing a `model` sets `H`, `V`, `L` and `Nh` to that model's. `cost()` gives the ledger that
    the figure is showing.
    """

    _linked = ("model", "B", "S", *MODEL_AXES)

    model = traitlets.Enum(MODELS, "gpt2").tag(sync=True)
    B = traitlets.Int(2, min=1, max=4096).tag(sync=True)
    S = traitlets.Int(512, min=1, max=131_072).tag(sync=True)
    H = traitlets.Int(768, min=1, max=32_768).tag(sync=True)
    V = traitlets.Int(50_257, min=2, max=524_288).tag(sync=True)
    L = traitlets.Int(12, min=1, max=256).tag(sync=True)
    Nh = traitlets.Int(12, min=1, max=256).tag(sync=True)

    def __init__(self, **state: Any) -> None:
        super().__init__(**(_sizes(state["model"]) if state.get("model") in MODELS else {}) | state)
        self.observe(self._take_sizes, "model")

    def _take_sizes(self, _change: object) -> None:
        for axis, size in _sizes(self.model).items():
            setattr(self, axis, size)

    def notify_change(self, change: Any) -> None:
        with self.hold_sync():  # a model and its sizes reach the drawing as one change
            super().notify_change(change)

    def cost(self) -> Cost:
        base = architecture(self.model)
        sizes = {axis: getattr(self, axis) for axis in MODEL_AXES}
        if 0 < base.sizes["P"] < self.S:
            sizes["P"] = self.S
        return cost(base.resize(**sizes), B=self.B, S=self.S)

    @classmethod
    def _constants(cls) -> dict[str, Any]:
        return {"spec": export.spec(MODELS)}
