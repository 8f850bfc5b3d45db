"""Count FLOPs by running the code: PyTorch's own counter, taught the CPU kernels that it misses."""

from collections.abc import Callable
from math import prod
from typing import Any

import torch
from torch import Size
from torch.utils.flop_counter import FlopCounterMode


def _attention(q: Size, k: Size, v: Size, *_: Any, **__: Any) -> int:
    """Scores, then the weighted values, over the full S×S whatever the mask."""
    return 2 * prod(q[:-1]) * k[-2] * (q[-1] + v[-1])


def _attention_backward(_gradient: Size, q: Size, k: Size, v: Size, *_: Any, **__: Any) -> int:
    """Two matmuls for each of the forward's, as on the plain path."""
    return 2 * _attention(q, k, v)


def _lstm(x: Size, input_weight: Size, state_weight: Size, *_: Any, **__: Any) -> int:
    return 2 * prod(x[:-1]) * (prod(input_weight) + prod(state_weight))


def flop_counter() -> FlopCounterMode:
    """`with flop_counter() as counter: ...`, then `counter.get_total_flops()`."""
    aten = torch.ops.aten
    missed = {
        aten._scaled_dot_product_flash_attention_for_cpu: _attention,
        aten._scaled_dot_product_flash_attention_for_cpu_backward: _attention_backward,
        aten.mkldnn_rnn_layer: _lstm,
    }
    return FlopCounterMode(display=False, custom_mapping=missed)


def count_flops(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> int:
    """The FLOPs of `function(*args, **kwargs)`: 2·m·n·k for each matmul, and nothing else.

    >>> t2l.measure.count_flops(torch.matmul, torch.ones(6, 4), torch.ones(4, 10))
    480
    """
    with flop_counter() as counter:
        function(*args, **kwargs)
    return counter.get_total_flops()
