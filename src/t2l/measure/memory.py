"""How many bytes of tensors a piece of code holds, operation by operation."""

import weakref
from collections.abc import Iterable
from typing import Any

from torch import Tensor, UntypedStorage
from torch.utils._python_dispatch import TorchDispatchMode


def _storages(values: Iterable[Any]) -> set[UntypedStorage]:
    """Of an operation's arguments or results, which are tensors, lists of them, or plain values."""
    found = set()
    for value in values:
        if isinstance(value, Tensor):
            found.add(value.untyped_storage())
        elif isinstance(value, list | tuple):
            found |= _storages(value)
    return found


class Footprint(TorchDispatchMode):
    """Follows every tensor made inside its `with` block, autograd's too, until it is freed.

    Views and tensors that existed before cost nothing, and a kernel's private workspace is not
    seen. The count is exact, and works on the `meta` device, where nothing is really allocated.

    >>> with t2l.measure.Footprint() as seen:
    ...     total = torch.ones(1000, 1000, device="meta").sum()
    >>> seen.largest_bytes, seen.peak_bytes, seen.kept_bytes()
    (4000000, 4000004, 4)
    """

    def __init__(self) -> None:
        super().__init__()
        self._made: dict[weakref.ref[UntypedStorage], int] = {}  # each leaves when it is freed
        self.history: list[tuple[str, int]] = []  # each operation, and the bytes alive after it
        self.largest_bytes = 0  # of any one tensor

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports the compiler, which takes seconds

    @property
    def peak_bytes(self) -> int:
        return max((alive for _, alive in self.history), default=0)

    def kept_bytes(self) -> int:
        """How much of what was made is alive now: after a forward pass, what backward needs."""
        return sum(self._made.values())

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        given = _storages([*args, *kwargs.values()])  # a view or an in-place result shares one
        for storage in _storages([result]) - given:
            self._made[weakref.ref(storage, self._made.pop)] = storage.nbytes()
            self.largest_bytes = max(self.largest_bytes, storage.nbytes())
        self.history.append((func.overloadpacket.__name__, self.kept_bytes()))
        return result
