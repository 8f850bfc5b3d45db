"""One rank's life: join the group, run the job, and leave a result or an error in the folder."""

import json
import os
import sys
import traceback
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import cloudpickle
import torch
import torch.distributed as dist

from t2l.distributed import parcel
from t2l.text.messages import say

RAISED = 70  # the exit code of a rank whose job raised, as opposed to one that just died


def _meet(store: "dist.Store", place: str, rank: int, ranks: int) -> None:
    """Wait for the others, without the clock that runs on a collective."""
    store.set(f"{place} {rank}", "here")
    store.wait([f"{place} {other}" for other in range(ranks)])


def _run(folder: Path, rank: int, ranks: int) -> None:
    plan = json.loads((folder / "plan.json").read_text(encoding="utf-8"))
    device = torch.device("cuda", rank) if plan["backend"] == "nccl" else torch.device("cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    job, args = parcel.unpack(folder / "job.pt", device)

    store = dist.FileStore(str(folder / "store"), ranks)  # unlike a TCPStore, it opens no port
    _meet(store, "start", rank, ranks)
    timeout = timedelta(seconds=plan["timeout"])
    dist.init_process_group(
        plan["backend"], store=store, rank=rank, world_size=ranks, timeout=timeout
    )
    torch.save(job(*args), folder / f"result-{rank}.pt", pickle_module=cloudpickle)
    _meet(store, "end", rank, ranks)
    dist.destroy_process_group()


def serve(folder: Path) -> None:
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])  # torchrun sets both
    sys.stdout = (folder / f"printed-{rank}.txt").open("w", buffering=1, encoding="utf-8")
    try:
        _run(folder, rank, ranks)
    except BaseException as error:
        raised = f"{type(error).__name__}: {error}".splitlines()[0]
        cause = say("Rank {rank} raised {error}", rank=rank, error=raised)
        # Only the first error is the cause. The others come from losing this rank.
        with suppress(FileExistsError), (folder / "error.txt").open("x", encoding="utf-8") as file:
            file.write(f"{cause}\n{traceback.format_exc()}")
        sys.stdout.flush()
        os._exit(RAISED)  # an orderly exit could wait for ever on an unfinished collective
