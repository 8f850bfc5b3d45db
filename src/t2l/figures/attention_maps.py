"""Every head's attention weights on one sequence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import traitlets

from t2l.errors import Refusal
from t2l.figures.live import LiveFigure

if TYPE_CHECKING:
    from torch import Tensor

MOST_TOKENS = 16


class AttentionMaps(LiveFigure):
    """How much each token reads from each earlier token, for every layer and head of a model.

    `maps` is [L,Nh,S,S], for one sequence. It is kept to three decimals.
    """

    _linked = ("layer", "head")

    layer = traitlets.Int(0, min=0).tag(sync=True)
    head = traitlets.Int(0, min=0).tag(sync=True)
    tokens: traitlets.List[str] = traitlets.List().tag(sync=True)
    # [L][Nh][S] rows of thousandths, each row ending at the diagonal
    maps: traitlets.List[list[list[list[int]]]] = traitlets.List().tag(sync=True, measured=True)

    def __init__(self, maps: Tensor, tokens: Sequence[str], layer: int = 0, head: int = 0) -> None:
        S = len(tokens)
        if maps.dim() != 4 or maps.shape[2:] != (S, S):
            raise Refusal(f"For {S} tokens, maps must be [L,Nh,{S},{S}], not {list(maps.shape)}.")
        if not 1 <= S <= MOST_TOKENS:
            raise Refusal(f"The figure draws 1 to {MOST_TOKENS} tokens, not {S}. Shorten the text.")
        thousandths = (1000 * maps.float()).round().long().tolist()
        triangles = [
            [[row[: i + 1] for i, row in enumerate(one)] for one in heads] for heads in thousandths
        ]
        super().__init__(maps=triangles, tokens=list(tokens), layer=layer, head=head)
