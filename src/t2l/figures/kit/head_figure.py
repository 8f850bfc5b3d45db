"""The base of the figures that draw the LM head's sizes from formulas of their own."""

from typing import Any, ClassVar

import traitlets

from t2l.figures.kit.live import LiveFigure
from t2l.ledger.architecture import architecture
from t2l.ledger.expressions import evaluate, to_json

_START = architecture("llama-3.1-8b").sizes


class HeadFigure(LiveFigure):
    """A figure of `[BS,H] × [H,V]`. Python and the browser evaluate the same `_formulas`."""

    _formulas: ClassVar[dict[str, Any]] = {}  # sympy expressions in the figure's traits

    B = traitlets.Int(2, min=1, max=4096).tag(sync=True)
    S = traitlets.Int(4096, min=1, max=131_072).tag(sync=True)
    H = traitlets.Int(_START["H"], min=1, max=32_768).tag(sync=True)
    V = traitlets.Int(_START["V"], min=2, max=524_288).tag(sync=True)

    def numbers(self) -> dict[str, int]:
        """Every number that the figure draws from, by name."""
        sizes = {name: getattr(self, name) for name in self._state_traits()}
        return {name: evaluate(to_json(formula), sizes) for name, formula in self._formulas.items()}

    @classmethod
    def _constants(cls) -> dict[str, Any]:
        return {"formulas": {name: to_json(formula) for name, formula in cls._formulas.items()}}
