"""Make `.venv`, with the build of torch that fits this machine, and run modules in it."""

import hashlib
import itertools
import os
import platform
import re
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from tools import ROOT, Stop

VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
READY = VENV / "t2l-ready"  # written last, so an interrupted set-up never looks finished
STARTED = VENV / "t2l-installing"
LOCK = ROOT / "_build" / "setup.lock"
TORCH_BUILDS = "https://download.pytorch.org/whl/"


@dataclass(frozen=True)
class Python:
    """An interpreter, and the folders that it imports from before its own."""

    executable: Path
    paths: tuple[Path, ...] = ()
    output: IO[str] | None = field(default=None, compare=False)  # by default, the terminal

    def run(self, module: str, *arguments: str | Path, **variables: str) -> int:
        """Run `python -m module` from the book's folder, and return its exit status."""
        env = {**os.environ, "PYTHONUTF8": "1", **variables}
        for name, first in (("PATH", [self.executable.parent]), ("PYTHONPATH", self.paths)):
            if first:
                env[name] = os.pathsep.join(filter(None, [*map(str, first), env.get(name)]))
        command = [self.executable, "-m", module, *arguments]
        out = self.output
        with subprocess.Popen(command, cwd=ROOT, env=env, stdout=out, stderr=out) as child:
            while True:
                try:
                    return child.wait()
                except KeyboardInterrupt:
                    if module != "tools.workspace":  # JupyterLab asks before it stops
                        raise


OURS = Python(PYTHON)
run = OURS.run


def require_writable() -> None:
    for folder in (ROOT, ROOT / "_build", ROOT / "work"):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise Stop(f"{folder} is read-only. Copy the book to a folder of your own.")


def has_nvidia_gpu() -> bool:
    tool = shutil.which("nvidia-smi")
    return tool is not None and b"GPU" in subprocess.run([tool, "-L"], capture_output=True).stdout


def torch_build(system: str, machine: str, gpu: bool) -> str | None:
    """Which of PyTorch's own builds to install, or None where pip's default is the right one."""
    if system == "Darwin" and machine != "arm64":
        raise Stop("PyTorch has no recent build for Intel Macs. Read the site, or use Colab.")
    if system == "Linux" and not gpu:
        return "cpu"  # the default is a CUDA build of several GB
    if system == "Windows" and gpu:
        return "cu130"  # the default has no CUDA
    return None


def _torch_requirements() -> list[str]:
    return re.findall(r"(?m)^torch.*", (ROOT / "requirements.txt").read_text(encoding="utf-8"))


def torch_pin() -> str:
    return _torch_requirements()[0].split()[0].removeprefix("torch==")


def _fingerprint() -> str:
    """Changes with the requirements, and when the folder moves, which breaks a `.venv`."""
    files = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    return hashlib.sha256(files + os.fsencode(ROOT)).hexdigest()


def _pip_works() -> bool:
    command = [str(PYTHON), "-m", "pip", "--version"]
    return PYTHON.exists() and subprocess.run(command, capture_output=True).returncode == 0


def _install_torch(build: str) -> None:
    print(f"Installing the {build} build of torch.")
    # A mirror of pip's own index has none of these builds, so theirs has a variable of its own.
    builds = (os.environ.get("T2L_TORCH_INDEX") or TORCH_BUILDS).rstrip("/")
    options = ["--no-deps", "--retries", "1", "--index-url", f"{builds}/{build}"]
    if run("pip", "install", *options, *_torch_requirements()):
        print("That build is out of reach, so pip's default is used.")


def point_at_source(venv: Path, source: Path) -> None:
    """Make the package's path relative. Python reads that file in the locale's encoding, which
    garbles a folder's name in Chinese on Windows, or under a locale that is not UTF-8."""
    for pattern in ("lib/*/site-packages", "Lib/site-packages"):
        for pointer in venv.glob(f"{pattern}/*tokens_to_logits.pth"):
            pointer.write_text(os.path.relpath(source, pointer.parent), encoding="ascii")


@contextmanager
def _set_up_lock() -> Iterator[None]:
    """Wait for any other set-up of this folder. SQLite's lock is portable, and ends with us."""
    LOCK.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(LOCK, timeout=1)) as lock:
        for attempt in itertools.count():
            with suppress(sqlite3.OperationalError):
                lock.execute("BEGIN EXCLUSIVE")
                break
            if attempt == 0:
                print("Waiting for the set-up that another run.py has started.")
        yield


def _is_ready() -> bool:
    return PYTHON.exists() and READY.exists() and READY.read_text("utf-8") == _fingerprint()


def set_up() -> None:
    if not _is_ready():
        require_writable()
        with _set_up_lock():
            if not _is_ready():
                _install()


def _install() -> None:
    READY.unlink(missing_ok=True)
    build = torch_build(platform.system(), platform.machine(), has_nvidia_gpu())
    print(f"Setting up {VENV}. This happens once, and takes a few minutes.")
    # pip cannot mend a package that was cut off half written, so such a set-up starts afresh.
    if STARTED.exists() or not _pip_works():
        made = subprocess.run([sys.executable, "-m", "venv", "--clear", str(VENV)])
        if made.returncode:
            raise Stop("Python could not make .venv. On Debian or Ubuntu, install python3-venv.")
    STARTED.touch()
    if build:
        _install_torch(build)
    failed = run("pip", "install", "-r", "requirements.txt")
    STARTED.unlink()
    if failed:
        raise Stop("pip could not install the packages (see above). Run the command again.")
    point_at_source(VENV, ROOT / "src")
    READY.write_text(_fingerprint(), encoding="utf-8")
