"""The zip of the book, and the site that it builds with an address, no git and no network."""

import os
import subprocess
import sys
import zipfile

import pytest

from tests.books import import_path
from tests.downloads import download_menu
from tools import ROOT, archives
from tools.exercises import holds_answers

ADDRESS = "https://github.com/Owner/fork"
EXERCISE, LARGE = "exercises/07-logits", "chapters/15-more-than-one-device"
SECRET = b"return my_own_" + b"answer"  # in two parts, since this file is in the zip too


def unzip(archive, folder):
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)
    return folder / "tokens-to-logits"


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    return archives.book(folder, (ROOT / "_config.yml").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def site(first, tmp_path_factory):
    """Built by a reader who has left answers all over the unzipped book."""
    book = unzip(first, tmp_path_factory.mktemp("读者 Owner"))
    exercise = book / f"{EXERCISE}.ipynb"
    exercise.write_bytes(exercise.read_bytes().replace(b"raise NotImplementedError", SECRET))
    strays = ("work/exercises/07-logits.ipynb", "exercises/07-logits-Copy1.ipynb", "mine.py")
    for name in (*strays, "docs/Untitled.ipynb", "src/.ipynb_checkpoints/a.py", ".venv/a.py"):
        (book / name).parent.mkdir(parents=True, exist_ok=True)
        (book / name).write_bytes(exercise.read_bytes())
    pages = [EXERCISE, LARGE, "chapters/cheat-sheet"]
    code = f"from tools.site import *; sys.exit(build_pages(ROOT / '_build', {pages}))"
    alone = {"PATH": "", "PIP_NO_INDEX": "1", "HF_HUB_OFFLINE": "1"}
    variables = {"PYTHONPATH": import_path(book), "T2L_REPOSITORY": f"{ADDRESS}.git", **alone}
    subprocess.run([sys.executable, "-c", code], cwd=book, env=os.environ | variables, check=True)
    assert SECRET in exercise.read_bytes()
    return book / "_build" / "_build" / "html"


@pytest.fixture(scope="module")
def second(site, tmp_path_factory):
    archive = download_menu(site / f"{EXERCISE}.html")["Whole book (.zip)"]
    assert archive == site.resolve() / "downloads" / "tokens-to-logits.zip"
    return unzip(archive, tmp_path_factory.mktemp("second"))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this copy of the book is not a clone")
def test_the_zip_has_every_file_of_the_repository(first, tmp_path):
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, encoding="utf-8")
    tracked = {name for name in listed.split("\0") if (ROOT / name).is_file()}
    assert tracked - files_in(unzip(first, tmp_path)) == set(), "list it in tools/archives.py"


def test_nothing_of_the_readers_reaches_the_site(first, site, second, tmp_path):
    assert files_in(second) == files_in(unzip(first, tmp_path))
    for folder in (site, second):
        leaks = [name for name in files_in(folder) if SECRET[7:] in (folder / name).read_bytes()]
        assert leaks == []
    for notebook in (second / f"{EXERCISE}.ipynb", site / "_sources" / f"{EXERCISE}.ipynb"):
        assert not holds_answers(notebook)
        assert b"raise NotImplementedError" in notebook.read_bytes()
        assert b"SOLUTION" not in notebook.read_bytes()


def test_the_workflows_address_reaches_the_buttons_and_every_download(site, second):
    exercise, large, sheet = (
        (site / f"{page}.html").read_text(encoding="utf-8")
        for page in (EXERCISE, LARGE, "chapters/cheat-sheet")
    )
    colab = "https://colab.research.google.com/github/Owner/fork/blob/main"
    binder = "https://mybinder.org/v2/gh/Owner/fork/main?urlpath=lab/tree"
    for service in (colab, binder):
        assert exercise.count(f'href="{service}/{EXERCISE}.ipynb"') == 2  # the menu and the box
    assert f"{colab}/{LARGE}.ipynb" in large and binder not in large
    assert f'href="{ADDRESS}"' in sheet and colab not in sheet
    assert f'url: "{ADDRESS}"' in (second / "_config.yml").read_text(encoding="utf-8")
    for folder in (second, site / "_sources"):
        for page in (EXERCISE, LARGE):
            assert f"git+{ADDRESS}@main" in (folder / f"{page}.ipynb").read_text(encoding="utf-8")
