"""Choose the device that the chapters work on, and say how much room it has."""

import warnings
from functools import cache

import psutil
import torch

from t2l.errors import Refusal
from t2l.text.messages import say


def _fault(name: str) -> str | None:
    """Why the GPU cannot do a small matmul, or None if it can.

    A card that is older than this build of torch supports is still reported as available, and
    can hold tensors. Only a kernel finds it out, and `item` waits for the kernel's error.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own runs to many lines
            x = torch.ones(2, 2, device=name)
            (x @ x).sum().item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


@cache
def choose(name: str | None) -> torch.device:
    """The device of that name, or a refusal. With no name, a GPU that works, or else the CPU."""
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
        if name == "cuda" and (fault := _fault(name)):
            print(
                say(
                    "This notebook runs on the CPU, since torch {version} cannot run on the GPU "
                    "({cause}).",
                    version=torch.__version__,
                    cause=fault,
                ),
                say(
                    "For an older card, {address} lists builds for older CUDA.",
                    address="https://pytorch.org/get-started",
                ),
                sep="\n",
            )
            name = "cpu"
    elif name.startswith("cuda"):
        if not torch.cuda.is_available():
            raise Refusal(
                say(
                    "T2L_DEVICE is {name}, but torch {version} finds no CUDA GPU.",
                    name=repr(name),
                    version=torch.__version__,
                )
            )
        if fault := _fault(name):
            raise Refusal(
                say(
                    "T2L_DEVICE is {name}, but torch {version} cannot run on the GPU ({cause}). "
                    "Install a build of torch for this card, or set T2L_DEVICE to cpu.",
                    name=repr(name),
                    version=torch.__version__,
                    cause=fault,
                )
            )
    try:
        return torch.empty(0, device=name).device  # with its index, so that == holds for tensors
    except (RuntimeError, AssertionError):
        raise Refusal(
            say("T2L_DEVICE is {name}, which is no device here. Try cpu.", name=repr(name))
        ) from None


def free_bytes(device: torch.device) -> int:
    """The room that is left for new tensors on the device."""
    if device.type != "cuda":
        return int(psutil.virtual_memory().available)
    torch.cuda.empty_cache()  # torch keeps the memory of freed tensors, and CUDA counts it as used
    return torch.cuda.mem_get_info(device)[0]
