"""The notebooks on a machine that has torch and no network, from a folder of wheels."""

import os
import re
import subprocess
import sys
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement

from tests.books import TOOLING, copy_of, replace
from tests.environments import Environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the wheels are for Linux")
COMMAND = ["run.py", "test", "--device", "cpu", "--current-env", "--only", "notebooks"]


def link_with_its_needs(name, packages):
    package = distribution(name)
    for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
        if not (packages / top).exists():
            (packages / top).symlink_to(package.locate_file(top))
    for need in map(Requirement, package.requires or []):
        if not need.marker or need.marker.evaluate({"extra": ""}):
            link_with_its_needs(need.name, packages)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """A Python with torch alone, and not even pip."""
    bare = Environment(tmp_path_factory.mktemp("machine")).create(with_pip=False)
    link_with_its_needs("torch", bare.packages)
    return bare


@pytest.fixture
def book(tmp_path):
    return copy_of(tmp_path, *TOOLING, "src", "tests/nbval.cfg", "*s/01-*.ipynb")


def test_without_the_wheels_one_line_says_how_to_get_them(machine, book):
    done = machine.run(*COMMAND, cwd=book, check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "python run.py wheels" in line


def test_the_notebooks_run_from_the_wheels_and_each_is_reported(machine, book, monkeypatch):
    before = machine.versions()
    (book / "have.txt").write_text("".join(f"{name}  {v}\n" for name, v in before.items()))
    subprocess.run([sys.executable, "run.py", "wheels", "--have", "have.txt"], cwd=book, check=True)
    names = {wheel.name.split("-")[0].lower() for wheel in (book / "wheels").iterdir()}
    assert "nbval" in names and not names & set(before)

    monkeypatch.setenv("HF_HOME", str(book / "no models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in [name for name in os.environ if name.startswith(("PIP_", "HF_HUB_CACHE"))]:
        monkeypatch.delenv(name)
    replace(book / "exercises" / "01-the-whole-trip.ipynb", "import torch", "assert False")
    done = machine.run(*COMMAND, cwd=book, check=False)
    assert done.returncode == 1, done.stdout + done.stderr

    report = (book / "_build" / "notebook-report.md").read_text("utf-8")
    assert "Card: none" in report and f"torch {before['torch']}" in report
    rows = re.findall(r"\| (\w+)/01\S* \| (.*?) \| \d+ \| ([\d,]+) \| not used \|", report)
    assert [(folder, result.split(" at ")[0]) for folder, result, _ in rows] == [
        ("chapters", "passed"),
        ("exercises", "**FAILED**"),
        ("solutions", "passed"),
    ]
    assert 150 < int(rows[0][2].replace(",", "")) < 4000  # MiB: torch alone takes more than 150
    assert machine.versions() == before and not (book / ".venv").exists()
