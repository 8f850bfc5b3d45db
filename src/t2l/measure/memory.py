"""How many bytes of tensors a piece of code holds, operation by operation."""

from typing import Any

from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def _storages(values: Any) -> dict[StorageWeakRef, int]:
    storages = [x.untyped_storage() for x in tree_leaves(values) if isinstance(x, Tensor)]
    return {StorageWeakRef(storage): storage.nbytes() for storage in storages}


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
        self._made: dict[StorageWeakRef, int] = {}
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
        self._made = {ref: size for ref, size in self._made.items() if not ref.expired()}
        return sum(self._made.values())

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = _storages((args, kwargs))  # a view or an in-place result shares one of these
        new = {ref: size for ref, size in _storages(result).items() if ref not in given}
        self._made |= new
        self.largest_bytes = max([self.largest_bytes, *new.values()])
        self.history.append((func.overloadpacket.__name__, self.kept_bytes()))
        return result
