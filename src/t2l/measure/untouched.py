"""Run somebody's module, and leave it as it was found."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from t2l.model.inputs import has_values

# A forward pass seldom writes to a parameter, and a copy of a large model may not fit in memory.
SAVED_PARAMETER_BYTES = 2**27


@contextmanager
def untouched(module: nn.Module) -> Iterator[None]:
    """Afterwards, put back the attributes, hooks, buffers, parameters and random state."""
    attributes = [vars(part) for part in module.modules()]
    held = [
        value for a in attributes for value in a.values() if isinstance(value, dict | list | set)
    ]
    containers = [(container, copy(container)) for container in (*attributes, *held)]
    tensors = [(tensor, tensor.detach().clone()) for tensor in _tensors_to_save(module)]
    gpus = {
        tensor.device.index for tensor in module.parameters() if _dense(tensor) and tensor.is_cuda
    }
    try:
        with torch.random.fork_rng(devices=sorted(gpus)):
            yield
    finally:
        for container, contents in containers:
            _refill(container, contents)
        for tensor, values in tensors:
            if tensor.shape != values.shape:
                tensor.data = values
            elif not torch.equal(tensor, values):
                tensor.data.copy_(values)


def _dense(tensor: object) -> bool:
    if not isinstance(tensor, Tensor) or nn.parameter.is_lazy(tensor):
        return False
    return tensor.layout == torch.strided and has_values(tensor)


def _tensors_to_save(module: nn.Module) -> list[Tensor]:
    """Buffers, tensors kept as attributes, and parameters from the smallest up to the limit."""
    parts = list(module.modules())
    parameters = sorted(filter(_dense, module.parameters()), key=lambda p: p.nbytes)
    totals = accumulate(parameter.nbytes for parameter in parameters)
    small = [
        p for p, total in zip(parameters, totals, strict=True) if total <= SAVED_PARAMETER_BYTES
    ]
    # With max_norm, a lookup rescales the rows that it reads.
    rescaled = [
        part.weight for part in parts if getattr(part, "max_norm", None) and hasattr(part, "weight")
    ]
    loose = [value for part in parts for value in vars(part).values()]
    found: list[Any] = [*module.buffers(), *loose, *small, *rescaled]
    return list(filter(_dense, found))


def _refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)
