"""Checks of the decoder's input, which name the value, the limit and the table.

Left to PyTorch, an ID past its table is "index out of range in self" on a CPU, and on a GPU an
assertion that leaves the device unusable until the process ends.
"""

import torch
from torch import Tensor

from t2l.errors import Refusal
from t2l.model.config import Sizes
from t2l.text.messages import say, to_say

_PAST_THE_TABLE = (
    to_say("Position {position} is outside the model's position table, 0 to {last}."),
    to_say(
        "{count} tokens do not fit the model's position table, which holds {limit} "
        "(positions 0 to {last}). Shorten the text."
    ),
)
_PAST_THE_RANGE = (
    to_say("Position {position} is outside the model's range of rotary positions, 0 to {last}."),
    to_say(
        "{count} tokens do not fit the model's range of rotary positions, which holds {limit} "
        "(positions 0 to {last}). Shorten the text."
    ),
)


def has_values(tensor: Tensor) -> bool:
    """False for meta and fake tensors, and under the compiler: those have only a shape."""
    return not torch.compiler.is_compiling() and tensor.untyped_storage().device.type != "meta"


def check_ids(ids: object, V: int) -> None:
    if not isinstance(ids, Tensor):
        raise Refusal(
            say(
                "The model takes a tensor of IDs [B,S], not a {type}. "
                "Try torch.tensor([tokenizer.encode(text)]).",
                type=type(ids).__name__,
            )
        )
    if ids.dim() != 2:
        raise Refusal(
            say("IDs must be [B,S], not {shape}. One sequence is [1,S].", shape=list(ids.shape))
        )
    if ids.numel() == 0:
        raise Refusal(
            say(
                "IDs {shape} hold 0 tokens, and the model needs at least 1 "
                "to look up in its embedding table. Is the text empty?",
                shape=list(ids.shape),
            )
        )
    if ids.dtype not in (torch.int64, torch.int32):
        raise Refusal(say("IDs must be torch.int64 or torch.int32, not {dtype}.", dtype=ids.dtype))
    if (bad := _outside(ids, V)) is not None:
        raise Refusal(
            say(
                "ID {id} is outside the embedding table, whose V={V} rows are 0 to {last}. "
                "Use the tokenizer that belongs to the model.",
                id=bad,
                V=V,
                last=V - 1,
            )
        )


def check_mask(mask: Tensor, B: int, length: int) -> None:
    if mask.shape != (B, length):
        raise Refusal(
            say(
                "The mask must be {wanted}, an entry for each token, cached ones included, "
                "not {shape}.",
                wanted=[B, length],
                shape=list(mask.shape),
            )
        )
    if has_values(mask) and (bad := mask[(mask != 0) & (mask != 1)]).numel():
        raise Refusal(
            say("The mask holds {value}. Use 1 for a token and 0 for padding.", value=bad[0].item())
        )


def check_positions(positions: Tensor, ids: Tensor, sizes: Sizes, learned: bool) -> None:
    B, S = ids.shape
    if positions.shape not in ((B, S), (1, S)):
        raise Refusal(
            say(
                "Positions must be {batch} or {row}, not {shape}.",
                batch=[B, S],
                row=[S],
                shape=list(positions.shape),
            )
        )
    limit = sizes.max_positions
    if (bad := _outside(positions, limit)) is not None:
        below, above = _PAST_THE_TABLE if learned else _PAST_THE_RANGE
        slots = {"position": bad, "count": bad + 1, "limit": limit, "last": limit - 1}
        raise Refusal(say(below if bad < 0 else above, **slots))


def _outside(indices: Tensor, rows: int) -> int | None:
    """An index that a table of so many rows lacks, if there is one."""
    if not has_values(indices):
        return None
    lowest, highest = torch.stack(torch.aminmax(indices)).tolist()
    return lowest if lowest < 0 else highest if highest >= rows else None
