"""Kernels that start with torch already imported. As a pytest plugin, it gives them to nbval.

For most notebooks that import is most of the time. Each still gets a process of its own, forked
from one that has done nothing else. Linux only, and not for a GPU.
"""

import gc
import multiprocessing
import os
import subprocess
from typing import Any
from unittest import mock

import pytest
from jupyter_client.provisioning import local_provisioner

from tools import timed_once


def _become_kernel(arguments: list[str], folder: str, env: dict[str, str], quiet: bool) -> None:
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()  # Jupyter stops a kernel by its process group
    os.chdir(folder)
    os.environ.update(env)
    for stream in (1, 2) if quiet else ():
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    gc.freeze()  # a search for garbage would copy all the pages that it shares with its parent
    timed_once.install()
    IPKernelApp.launch_instance(arguments)


class _Kernel:
    """What Jupyter uses of a `subprocess.Popen`."""

    stdin = stdout = stderr = None

    def __init__(self, command: list[str], cwd: str, env: dict[str, str], **options: Any) -> None:
        arguments = command[command.index("-f") :]
        quiet = options.get("stdout") == subprocess.DEVNULL
        forks = multiprocessing.get_context("forkserver")
        self._process = forks.Process(target=_become_kernel, args=(arguments, cwd, env, quiet))
        with mock.patch.dict(os.environ, env):  # the first kernel starts the parent of them all
            self._process.start()
        self.pid = self._process.pid
        while os.getpgid(self.pid or 0) != self.pid:  # Jupyter reads the group at once
            self._process.join(0.01)

    def poll(self) -> int | None:
        return self._process.exitcode

    wait = poll  # Jupyter waits only for a kernel that has ended

    def send_signal(self, _number: int) -> None:
        """Jupyter signals the group, and comes here only if nothing is left of it."""


def install(*preloaded: str) -> pytest.MonkeyPatch:
    """From now on this process's kernels are warm, and have these modules imported."""
    multiprocessing.set_forkserver_preload(["ipykernel.kernelapp", *preloaded, __name__])
    patch = pytest.MonkeyPatch()
    patch.setattr(local_provisioner, "launch_kernel", _Kernel)
    return patch


def pytest_configure(config: pytest.Config) -> None:
    patch = install("torch._dynamo", "t2l.book")
    patch.setattr("nbval.kernel.pformat", id)  # it lays out every message, for a log that is off
    config.add_cleanup(patch.undo)
