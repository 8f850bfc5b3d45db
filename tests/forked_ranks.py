"""Ranks that start at once, for runs that are not about torchrun. Linux only.

Each is still a process of its own, in a real group. It is forked from one that has imported torch.
"""

import multiprocessing
import os
import sys

from t2l.distributed import launcher, rank

PRELOADED = [__name__, "torch._dynamo", "torch.distributed.fsdp", "torch.distributed.tensor"]


def _become_rank(folder, variables):
    os.environ.update(variables)
    rank.serve(folder)


def _run(folder, ranks):
    sys.modules["__main__"].__spec__ = None  # multiprocessing reads it, and IPython deletes it
    forks, group = multiprocessing.get_context("forkserver"), []
    for number in range(ranks):
        variables = launcher._environment(ranks) | {"RANK": str(number), "WORLD_SIZE": str(ranks)}
        group.append(forks.Process(target=_become_rank, args=(folder, variables), daemon=True))
        group[-1].start()
    for process in group:
        process.join()
    return any(process.exitcode for process in group)


def install():
    multiprocessing.set_forkserver_preload(PRELOADED)
    launcher._torchrun = _run
