"""Send a job to another process, which cannot import it from a notebook's cell."""

import linecache
import marshal
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

import cloudpickle
import torch

from t2l.errors import Refusal
from t2l.text.messages import say

Job = Callable[..., Any]


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):  # cloudpickle drops its file's name, which tracebacks need
            return marshal.loads, (marshal.dumps(thing),)
        return super().reducer_override(thing)


_PICKLE = SimpleNamespace(__name__=__name__, Pickler=_Pickler)  # torch.save asks for a module


def pack(job: Job, args: tuple[Any, ...], path: Path) -> None:
    """Save the job whole, with its arguments and all that it uses of its own module."""
    # IPython keeps each cell's source here, with no file's date. Tracebacks quote from it.
    cells = {name: kept for name, kept in linecache.cache.items() if kept[1:2] == (None,)}
    with ExitStack() as cleanup:
        if home := sys.modules.get(getattr(job, "__module__", "")):
            cloudpickle.register_pickle_by_value(home)
            cleanup.callback(cloudpickle.unregister_pickle_by_value, home)
        try:
            torch.save((job, args, cells), path, pickle_module=_PICKLE)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise Refusal(
                say("The job's inputs cannot be sent to another process: {error}", error=error)
            ) from None


def unpack(path: Path, device: torch.device) -> tuple[Job, tuple[Any, ...]]:
    """The job and its arguments, with their tensors on `device`."""
    job, args, cells = torch.load(path, device, weights_only=False, mmap=True)
    linecache.cache.update(cells)
    return job, args
