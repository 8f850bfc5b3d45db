"""The repository's address: how it is read, and the command that writes it into the notebooks."""

import json
import re
import shutil
import tomllib

import nbformat
import pytest
import yaml

from tools import ROOT, Stop
from tools.address import set_address
from tools.environment import torch_pin
from tools.exercises import holds_answers, read, sources
from tools.package_note import with_note
from tools.repository import Repository, named_in, web_address
from tools.site import toc_pages
from tools.site_launch import services

URL = "https://github.com/Owner/my.book"
NAMES = ("chapters/07-logits", "chapters/16-put-it-together", "exercises/07-logits")


@pytest.fixture
def book(tmp_path):
    shutil.copy(ROOT / "_config.yml", tmp_path)
    for name in NAMES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / f"{name}.ipynb", tmp_path / f"{name}.ipynb")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def split(path):
    """The text of the install cell, and all the other cells."""
    cells = read(path)["cells"]
    (note,) = [cell for cell in cells if "package-note" in cell["metadata"].get("tags", [])]
    return "".join(note["source"]), [cell for cell in cells if cell is not note]


@pytest.mark.parametrize(
    "pasted",
    [
        URL,
        f" {URL}/\n",
        f"{URL}.git",
        f"{URL}.git/",
        f"git+{URL}",
        f"{URL}?tab=readme-ov-file#readme",
        f"{URL}/tree/main/chapters",
        "github.com/Owner/my.book",
        "http://www.GitHub.com/Owner/my.book",
        "git@github.com:Owner/my.book.git",
        "ssh://git@github.com:22/Owner/my.book.git",
        "https://owner:secret@github.com/Owner/my.book",
    ],
)
def test_each_form_that_people_paste_is_one_address(pasted):
    assert web_address(pasted) == URL


def test_other_hosts_keep_their_groups_and_ports():
    assert web_address("https://gitlab.com/a/b/c/-/tree/main") == "https://gitlab.com/a/b/c"
    assert web_address("https://git.uni.edu:8443/a/b.git") == "https://git.uni.edu:8443/a/b"


@pytest.mark.parametrize(
    "pasted",
    [
        "",
        "Owner/book",
        "https://github.com/Owner",
        "https://github.com/Owner/my book",
        'https://github.com/Owner/a"b',
        "https://github.com/Owner/..",
        "https://github.com:x/Owner/book",
        "https://[/a/b",
        "https://ada.github.io/book/chapters",
        "file:///home/ada/book",
        "../ada/book",
        "C:\\ada\\book",
    ],
)
def test_a_bad_address_is_refused_in_one_line_and_nothing_changes(book, pasted):
    before = contents(book)
    with pytest.raises(Stop, match=r"\A.*such as https://github.com/OWNER/NAME\Z"):
        set_address(pasted, book)
    assert contents(book) == before


def test_the_command_changes_the_address_and_the_install_cells_alone(book):
    config = (book / "_config.yml").read_text(encoding="utf-8").splitlines()
    before = {name: split(book / f"{name}.ipynb")[1] for name in NAMES}
    assert set_address("https://gitlab.com/old/name", book) == 0
    assert set_address("git@github.com:Owner/my.book.git", book) == 0

    now = (book / "_config.yml").read_text(encoding="utf-8").splitlines()
    assert [new for old, new in zip(config, now, strict=True) if old != new] == [f'  url: "{URL}"']
    for name in NAMES:
        note, others = split(book / f"{name}.ipynb")
        assert f'"git+{URL}@' in note and "old/name" not in note
        assert ("[reference]" in note) == ("16" in name)
        assert others == before[name]
        nbformat.validate(read(book / f"{name}.ipynb"))
    assert not holds_answers(book / "exercises" / "07-logits.ipynb")

    once = contents(book)
    assert set_address(URL, book) == set_address(None, book) == 0
    assert contents(book) == once


def test_answers_and_a_broken_file_are_kept_and_named(book, capsys):
    answered, broken = book / "exercises/07-logits.ipynb", book / "chapters/07-logits.ipynb"
    typed = answered.read_bytes().replace(b"raise NotImplementedError", b"return 7")
    answered.write_bytes(typed)
    broken.write_bytes(b"{")
    assert set_address(URL, book) == 2
    assert (answered.read_bytes(), broken.read_bytes()) == (typed, b"{")
    assert re.findall(r"\w+/07-logits", capsys.readouterr().err) == [NAMES[0], NAMES[2]]
    assert URL in split(book / f"{NAMES[1]}.ipynb")[0]


def test_every_stored_notebook_has_the_install_cell_for_the_address_that_is_set():
    repository = named_in((ROOT / "_config.yml").read_text(encoding="utf-8"))
    notebooks = {path: read(path) for path in ROOT.glob("*/[0-9]*.ipynb")}
    stale = [
        path.relative_to(ROOT).as_posix()
        for path, notebook in notebooks.items()
        if f"{path.parent.name}/{path.stem}" in toc_pages()
        and (
            sources(notebook) != sources(with_note(notebook, repository))
            or "ADDRESS" in json.dumps(sources(notebook))
        )
    ]
    assert stale == [], "run: python run.py address"


def test_colab_and_binder_are_offered_only_where_they_can_work():
    def offered(url, page="chapters/07"):
        return services(Repository(url, "main"), page, no_binder=["chapters/15"])

    assert list(offered(URL)) == ["Colab", "Binder"]
    assert list(offered(URL, "chapters/15")) == ["Colab"]
    assert offered("https://gitlab.com/a/b/c") == {
        "Binder": "https://mybinder.org/v2/gl/a%2Fb%2Fc/main?urlpath=lab/tree/chapters/07.ipynb"
    }
    assert offered("https://git.uni.edu/a/b") == {}


def test_binder_has_the_books_torch_and_its_list_names_real_pages():
    needs = (ROOT / "binder" / "requirements.txt").read_text(encoding="utf-8")
    assert f"torch=={torch_pin()}+cpu" in needs.splitlines()
    config = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
    assert set(config["sphinx"]["config"]["t2l_no_binder"]) <= set(toc_pages())


def test_a_page_that_names_the_wheel_names_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pages = [*ROOT.glob("*.md"), *ROOT.glob("chapters/*.md"), *ROOT.glob("docs/*.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert set(re.findall(r"tokens_to_logits-([\d.]+)-", text)) == {project["version"]}
