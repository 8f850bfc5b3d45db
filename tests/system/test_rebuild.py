"""An update of the package reaches the site, though no page's own source has changed."""

import shutil

import pytest

from tests.books import import_path
from tools import ROOT
from tools.site import _jupyter_book


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", import_path(tmp_path))
    return shutil.copytree(ROOT / "src" / "t2l", tmp_path / "src" / "t2l")


def build(folder):
    """The two pages, as this build leaves them."""
    toc, pages = folder / "_toc.yml", ("solutions/07-logits", "chapters/cheat-sheet")
    if not toc.exists():
        entries = "format: jb-book\nroot: {}\nchapters:\n  - file: {}\n"
        toc.write_text(entries.format(*pages), encoding="utf-8")
    assert _jupyter_book(folder, "--toc", toc) == 0
    return [(folder / "_build" / "html" / f"{page}.html").read_text("utf-8") for page in pages]


def test_a_second_build_reads_the_pages_again_after_the_package_changes(tmp_path, package):
    solutions, sheet = build(tmp_path)
    assert "SOLUTION" not in solutions and "50,257" in sheet
    presets = package / "ledger" / "presets.toml"
    presets.write_bytes(presets.read_bytes().replace(b"50257", b"50304"))
    assert "50,304" in build(tmp_path)[1]
    (package / "site" / "solutions.py").write_text("def setup(app): pass\n")
    assert "SOLUTION" in build(tmp_path)[0]
