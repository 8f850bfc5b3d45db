"""Start the ranks with torchrun, on loopback, and bring back their results or their failure."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch
import torch.distributed as dist

from t2l.distributed import parcel
from t2l.distributed.rank import RAISED
from t2l.errors import Refusal
from t2l.text.messages import say

MOST_RANKS = 16  # each is a whole Python with PyTorch loaded


class RankFailed(RuntimeError):
    """A rank raised or died, and the others were stopped. Its traceback is in the notes."""


def launch(
    job: Callable[..., Any],
    *args: Any,
    ranks: int,
    device: torch.device | str = "cpu",
    timeout: float = 60,
) -> list[Any]:
    """Call `job(*args)` in each of `ranks` processes of one group, and list what they return.

    If `device` is CUDA and there are two or more ranks with a GPU each, they use NCCL. Otherwise
    they use gloo, on the CPU. Tensors arrive on the rank's own device and come back on `device`.
    A rank waits `timeout` seconds at most in one collective. What the ranks print is shown last.
    """
    if not isinstance(ranks, int) or not 1 <= ranks <= MOST_RANKS:
        raise Refusal(
            say(
                "ranks is {value}. It must be a whole number from 1 to {most}.",
                value=repr(ranks),
                most=MOST_RANKS,
            )
        )
    if not timeout > 0:
        raise Refusal(
            say("timeout is {value}. Give a positive number of seconds.", value=repr(timeout))
        )
    if not dist.is_available():
        raise Refusal(
            say(
                "This build of torch {version} has no torch.distributed.", version=torch.__version__
            )
        )
    if not callable(job):
        raise Refusal(say("The job must be a function, not a {type}.", type=type(job).__name__))
    plan = {"backend": _backend(device, ranks), "timeout": timeout}

    with tempfile.TemporaryDirectory(prefix="t2l-ranks-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
        parcel.pack(job, args, folder / "job.pt")
        status = _torchrun(folder, ranks)
        for rank in range(ranks):
            for line in _read(folder / f"printed-{rank}.txt").splitlines():
                print(f"[rank {rank}] {line}")
        results = [folder / f"result-{rank}.pt" for rank in range(ranks)]
        if status != 0 or not all(result.exists() for result in results):
            raise _failure(folder)
        return [torch.load(result, map_location=device, weights_only=False) for result in results]


def _backend(device: torch.device | str, ranks: int) -> str:
    one_gpu_each = torch.device(device).type == "cuda" and 2 <= ranks <= torch.cuda.device_count()
    return "nccl" if one_gpu_each and dist.is_nccl_available() else "gloo"


def _environment(ranks: int) -> dict[str, str]:
    cards = psutil.net_if_addrs().items()
    loopback = [card for card, found in cards if any(a.address == "127.0.0.1" for a in found)]
    return {
        **os.environ,
        **{f"{backend}_SOCKET_IFNAME": card for backend in ("GLOO", "NCCL") for card in loopback},
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // ranks)),
        "PYTHONUTF8": "1",
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",  # that store would listen on every interface
    }


def _torchrun(folder: Path, ranks: int) -> int:
    command = [
        *(sys.executable, "-m", "torch.distributed.run"),  # torchrun, of this very Python
        f"--nproc-per-node={ranks}",
        *("--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--rdzv-endpoint=rendezvous"),
        *("--local-addr=127.0.0.1", "--log-dir=logs"),
        *("--module", "t2l.distributed", str(folder)),
    ]
    with (folder / "torchrun.txt").open("wb") as log:
        process = psutil.Popen(
            command,
            cwd=folder,
            env=_environment(ranks),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            return int(process.wait())
        except BaseException:  # the reader interrupted the cell
            _kill_family(process)
            raise


def _kill_family(parent: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [parent, *parent.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        psutil.wait_procs(family, timeout=5)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _failure(folder: Path) -> RankFailed:
    """The cause, and not its echoes: a rank that died, or else the first that raised."""
    log = _read(folder / "torchrun.txt")
    exits = re.findall(r"rank +: (\d+) .*\n +exitcode +: (-?\d+)", log)  # torchrun's summary
    died = [(rank, code) for rank, code in exits if int(code) not in (RAISED, -signal.SIGTERM)]
    cause, _, details = _read(folder / "error.txt").partition("\n")
    if died:
        rank, code = died[-1]
        cause, details = say("Rank {rank} died with exit code {code}.", rank=rank, code=code), log
    failure = RankFailed(cause or say("The run ended before every rank had a result."))
    failure.add_note((details or log)[-4000:])
    return failure
