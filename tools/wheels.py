"""Collect the wheels that the notebooks need, for a machine that has torch and no network.

Needs only the standard library and pip, on both machines.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tools import ROOT, Stop

FOLDER = ROOT / "wheels"
_WITH_TORCH = {"torch", "sympy"}
_GLIBC = ("2014", *(f"_2_{minor}" for minor in range(17, 29)))  # torch itself needs 2.28


def _name(text: str) -> str:
    """The package of a requirement, or of a line of `pip list` or `pip freeze`."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", text.strip())[0]).lower()


def _requirements() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    nbval = [need for need in extras["dev"] if _name(need) == "nbval"]
    needs = [*project["dependencies"], *extras["reference"], *nbval]
    return [need for need in needs if _name(need) not in _WITH_TORCH]


def collect(folder: Path, python: str, machine: str, have: Path | None) -> None:
    """Download into a new folder, leaving out the packages that the file `have` lists."""
    if not re.fullmatch(r"3\.(1[1-9]|[2-9]\d)", python):
        raise Stop(f"--python must be 3.11 or later, written as 3.12 is, not {python!r}.")
    if folder.exists() and any(folder.iterdir()):
        raise Stop(f"{folder} is not empty, and is kept. Remove it, or name another folder.")
    listed = have.read_text(encoding="utf-8-sig", errors="replace") if have else ""
    there = {*map(_name, listed.splitlines()), *_WITH_TORCH} - {"pip"}  # ours installs the rest
    target = [f"--platform=manylinux{glibc}_{machine}" for glibc in _GLIBC]
    target += ["--only-binary=:all:", f"--python-version={python}"]
    with tempfile.TemporaryDirectory() as everything:
        download = [sys.executable, "-m", "pip", "download", "-q", "--disable-pip-version-check"]
        if subprocess.run(
            [*download, *target, "-d", everything, "pip", *_requirements()]
        ).returncode:
            raise Stop("pip could not download the wheels (see above).")
        wanted = [w for w in Path(everything).iterdir() if _name(w.name.split("-")[0]) not in there]
        folder.mkdir(parents=True, exist_ok=True)
        size = sum(Path(shutil.copy(wheel, folder)).stat().st_size for wheel in wanted)
    print(f"{folder} has {len(wanted)} wheels, {size / 2**20:.0f} MiB, for Python {python}.")


def unpack_missing(folder: Path, target: Path) -> None:
    """Unpack into `target` the wheels that this Python lacks. Its own packages stay as they are."""
    own_pip = next(folder.glob("pip-*.whl"), None)
    if own_pip is None:
        raise Stop(f"{folder} is not a folder that `python run.py wheels` has filled.")
    install = [sys.executable, str(own_pip / "pip"), "install", "-q", "--no-index"]
    install += [
        "--disable-pip-version-check",
        "--root-user-action=ignore",
        f"--find-links={folder}",
    ]
    plan = ["--dry-run", "--break-system-packages", "--report=-", *_requirements()]
    planned = subprocess.run([*install, *plan], stdout=subprocess.PIPE)
    if planned.returncode:
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        raise Stop(f"{folder} lacks a wheel (see above). Collect them with --python {version}.")
    missing = [item["download_info"]["url"] for item in json.loads(planned.stdout)["install"]]
    print(f"Unpacking {len(missing)} wheels from {folder}, for this run only.")
    unpack = [*install, "--no-deps", "--no-compile", f"--target={target}", *missing]
    if missing and subprocess.run(unpack).returncode:
        raise Stop("pip could not unpack the wheels (see above).")
