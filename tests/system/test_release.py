"""The promises of the release: what was written or stored with it still works.

The oracle is the release itself, unpacked and run beside today's package.
"""

import csv
import json
import os
import re
import subprocess
import sys
from importlib import import_module

import pytest

from t2l import figures
from t2l.imports import MOVED
from tests import release
from tests.books import import_path
from tests.notebooks import IMPORTS, LM_HEAD, UNSTABLE, notebook
from tools import ROOT
from tools.site import toc_pages

LINKED = """
import json, t2l.figures as f
classes = {name: getattr(f, name) for name in f.__all__}
print(json.dumps({n: list(getattr(c, "_linked", ())) for n, c in classes.items()}))
"""


@pytest.fixture(scope="module")
def then(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    release.files().root.extractall(folder)
    return folder


def python(book, *arguments):
    variables = os.environ | {"PYTHONPATH": import_path(book)}
    command = [sys.executable, *arguments]
    return json.loads(subprocess.check_output(command, env=variables))


def sources(path, kind):
    cells = json.loads(path.read_bytes())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == kind)


def within(old, new):
    """Whether every key and value of `old` is in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == pytest.approx(new, rel=1e-4) if isinstance(old, float) else old == new


def test_every_import_of_its_notebooks_works():
    code = [sources(path, "code") for path in release.notebooks("chapters", "solutions")]
    lines = set(re.findall(r"(?m)^ *((?:from|import) t2l\b.*)", "\n".join(code)))
    assert len(lines) > 40
    names = {}
    exec("\n".join(lines), names)
    for owner, name in set(
        re.findall(r"\b(t2l|book|bpe|generation)\.(\w+)\b(?!\.)", "".join(code))
    ):
        assert hasattr(names[owner], name) or f"t2l.{name}" in sys.modules, (owner, name)


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_gives_the_very_same_module(old, new):
    assert import_module(old) is import_module(new)
    assert import_module(new).__spec__.name == new


def test_its_solutions_earn_their_208_points(tmp_path):
    """Joined into one notebook, since starting a kernel for each is most of the time."""
    books = [json.loads(path.read_bytes()) for path in release.notebooks("solutions")]
    joined = books[0] | {"cells": [cell for book in books for cell in book["cells"]]}
    (tmp_path / "all.ipynb").write_text(json.dumps(joined), encoding="utf-8")
    (result,) = python(ROOT, "-m", "t2l", "grade", tmp_path / "all.ipynb", "--json")
    assert (result["score"], result["notes"]) == (208, [])


def test_its_pages_and_their_headings_keep_their_addresses():
    toc = (release.files() / "_toc.yml").read_text(encoding="utf-8")
    assert set(re.findall(r"(?:root|file): ([\w/-]+)", toc)) <= set(toc_pages())
    for path in release.notebooks("chapters", "exercises", "solutions"):
        old, new = (
            set(re.findall(r"(?m)^#+ (.*)", sources(one, "markdown")))
            for one in (path, ROOT / path.at)
        )
        assert old - new == set(), path.at


def test_its_figures_exist_and_restore_what_their_links_hold(then):
    for name, linked in python(then, "-c", LINKED).items():
        assert set(linked) <= set(getattr(getattr(figures, name), "_linked", ())), name


@pytest.mark.parametrize(
    "command",
    [
        ["cost", "mixtral-8x7b", "-B", "3", "-S", "77", "--memory", "2TiB", "--decode"],
        ["trace", "for x in", "--model", "tiny"],
    ],
    ids=lambda command: command[0],
)
def test_its_json_keeps_its_keys_and_values(then, command):
    old, new = (python(book, "-m", "t2l", *command, "--json") for book in (then, ROOT))
    assert old and within(old, new)


def test_a_quantised_model_keeps_its_json_but_now_fits_at_its_stored_size(then):
    command = ["cost", "deepseek-v3", "-B", "3", "-S", "77", "--memory", "2TiB", "--decode"]
    old, new = (python(book, "-m", "t2l", *command, "--json") for book in (then, ROOT))
    assert within(old | {"fit": new["fit"], "notes": new["notes"]}, new)
    assert old["fit"].keys() <= new["fit"].keys()
    saved = old["fit"]["needed_bytes"] - new["fit"]["needed_bytes"]
    assert saved == old["weights_bytes"] - new["stored_bytes"] > 0


def test_its_grade_files_keep_their_keys_and_columns(then, tmp_path):
    (tmp_path / "hw.ipynb").write_bytes(notebook(IMPORTS, LM_HEAD, UNSTABLE))
    old, new = tmp_path / "old", tmp_path / "new"
    (before,), (after,) = (
        python(book, "-m", "t2l", "grade", tmp_path / "hw.ipynb", "--json", "--out", out)
        for book, out in ((then, old), (ROOT, new))
    )
    assert within(before | {"version": after["version"]}, after)
    for path in old.rglob("*.*"):
        assert (new / path.relative_to(old)).is_file()
    for name in ("grades.csv", "misconceptions.csv"):
        was, now = (next(csv.reader((f / name).open(encoding="utf-8-sig"))) for f in (old, new))
        assert now[: len(was)] == was
