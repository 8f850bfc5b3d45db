"""Look inside the decoder as it runs, or run it with a part replaced."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor

from t2l.errors import Refusal
from t2l.model.attention import Attention, attention_weights
from t2l.model.decoder import Decoder
from t2l.text.messages import listed, say

PARTS = ("split_heads", "attend", "merge_heads")


@contextmanager
def swapped(model: Decoder, **parts: Callable[..., Tensor]) -> Iterator[None]:
    """Inside the `with`, every layer uses the given `split_heads`, `attend` or `merge_heads`."""
    if unknown := sorted(parts.keys() - PARTS):
        raise Refusal(
            say(
                "Attention has no part {name}. It has {known}.",
                name=repr(unknown[0]),
                known=listed(PARTS),
            )
        )
    with ExitStack() as undo:
        for layer in model.modules():
            if isinstance(layer, Attention):
                for name, part in parts.items():
                    undo.callback(setattr, layer, name, getattr(layer, name))
                    setattr(layer, name, part)
        yield


@torch.no_grad()
def hidden_states(model: Decoder, ids: Tensor, mask: Tensor | None = None) -> Tensor:
    """[L+1,B,S,H]: the embeddings, then each block's output. The final norm is not applied.

    >>> t2l.measure.hidden_states(t2l.load_model("tiny"), torch.tensor([[5, 7, 9]])).shape
    torch.Size([6, 1, 3, 96])
    """
    states: list[Tensor] = []
    with ExitStack() as hooks:
        for module in (*model.blocks, model.final_norm):
            hook = module.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0]))
            hooks.enter_context(hook)
        model.hidden(ids, mask)
    return torch.stack(states)


@torch.no_grad()
def attention_maps(model: Decoder, ids: Tensor, mask: Tensor | None = None) -> Tensor:
    """[L,B,Nh,S,S]: how much each token (row) reads from each other token (column).

    >>> t2l.measure.attention_maps(t2l.load_model("tiny"), torch.tensor([[5, 7, 9]])).shape
    torch.Size([5, 1, 4, 3, 3])
    """
    maps: list[Tensor] = []

    def attend(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor | None) -> Tensor:
        maps.append(attention_weights(q, k, allowed))
        return maps[-1] @ v

    with swapped(model, attend=attend):
        model.hidden(ids, mask)
    return torch.stack(maps)
