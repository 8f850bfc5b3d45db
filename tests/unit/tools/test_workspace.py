"""The learner's copies in work/: a pull always succeeds, and nothing typed is ever lost."""

import json
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

from tests.books import clone_of, commit, copy_of, git, replace
from tools import ROOT
from tools.workspace import notices
from tools.workspace.__main__ import WORK, lab_options
from tools.workspace.update import update

CHAPTER, EXERCISES = "chapters/07-logits.ipynb", "exercises/07-logits.ipynb"
NEWER = "exercises/07-logits (newer).ipynb"
STUB, ANSWER = "raise NotImplementedError", "return '我的答案'"


def stored(task, fingerprint=None):
    """A notebook as the book stores it. Each fingerprint below is what release 0.1.0 computes."""
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": f"# Exercises 7: {task}"},
        {"cell_type": "markdown", "metadata": {"tags": ["package-note"]}, "source": "Install."},
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": f"def f():\n    {STUB}"},
    ]
    metadata = {"t2l": {"generated": fingerprint}} if fingerprint else {}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4}, indent=1)


EDITIONS = {"first": "d10c90d1f36ebc6c", "second": "642b0c7b230512d7", "third": "93abdc62cd91e82c"}


def publish(upstream, edition):
    for name, text in {
        CHAPTER: stored(edition),
        EXERCISES: stored(edition, EDITIONS[edition]),
        "chapters/glossary.md": f"The {edition} glossary.\n",
        ".gitignore": "work/\n",
    }.items():
        (upstream / name).parent.mkdir(parents=True, exist_ok=True)
        (upstream / name).write_text(text, encoding="utf-8")


@pytest.fixture
def book(tmp_path):
    publish(tmp_path / "upstream", "first")
    return clone_of(tmp_path / "upstream")


def pull(book, edition):
    publish(book.parent / "upstream", edition)
    commit(book.parent / "upstream")
    git(book, "pull", "--quiet", "--ff-only")


def autosave(path):
    """What JupyterLab does to a notebook that is only opened and run."""
    notebook = json.loads(path.read_bytes())
    notebook["metadata"]["language_info"] = {"version": "3.11.7"}
    notebook["cells"][-1]["outputs"] = [{"output_type": "stream", "text": "ran"}]
    notebook["cells"].append({"cell_type": "code", "metadata": {}, "source": []})
    path.write_text(json.dumps(notebook, ensure_ascii=False, indent=1), encoding="utf-8")


def answer(path, typed=ANSWER):
    replace(path, STUB, typed)
    autosave(path)


def holding(book, text):
    files = (path for path in (book / "work").rglob("*") if path.is_file())
    found = (path for path in files if text in path.read_text("utf-8"))
    return sorted(path.relative_to(book / "work").as_posix() for path in found)


def test_an_untouched_copy_is_refreshed_and_otherwise_keeps_its_outputs(book):
    assert update(book) == []
    for name in (CHAPTER, EXERCISES):
        autosave(book / "work" / name)
    assert update(book) == []
    assert holding(book, '"ran"') == [CHAPTER, EXERCISES]
    pull(book, "second")
    assert update(book) == []
    assert holding(book, "second") == [CHAPTER, "chapters/glossary.md", EXERCISES]
    assert holding(book, "first") == holding(book, "Install.") == []
    assert git(book, "status", "--porcelain") == ""


@pytest.mark.parametrize("name", [CHAPTER, EXERCISES, "chapters/glossary.md"])
def test_a_changed_copy_is_kept_and_gets_a_notice_only_when_there_is_a_newer_one(book, name):
    update(book)
    mine = book / "work" / name
    replace(mine, "first", "my own")
    before = mine.read_bytes()
    assert update(book) == []
    for edition in ("second", "third"):
        pull(book, edition)
        (notice,) = update(book)
        kept, newer = map(unquote, re.findall(r"\]\((\S+)\)", notice))
        assert (kept, newer) == (name, name.replace(".", " (newer)."))
        assert edition in (book / "work" / newer).read_text("utf-8")
    assert mine.read_bytes() == before
    assert holding(book, "second") == []


def test_answers_in_the_newer_copy_end_the_notice_and_are_kept_too(book):
    update(book)
    answer(book / "work" / EXERCISES)
    pull(book, "second")
    update(book)
    answer(book / "work" / NEWER)
    assert update(book) == []
    pull(book, "third")
    assert "(newer 2)" in update(book)[0]
    assert holding(book, ANSWER) == [NEWER, EXERCISES]


def test_renaming_ones_own_copy_gives_its_name_to_the_newer(book):
    update(book)
    answer(book / "work" / EXERCISES)
    pull(book, "second")
    update(book)
    (book / "work" / EXERCISES).rename(book / "work" / "exercises" / "mine.ipynb")
    assert update(book) == []
    assert sorted(p.name for p in (book / "work" / "exercises").iterdir()) == [
        "07-logits.ipynb",
        "mine.ipynb",
    ]


@pytest.mark.parametrize("damage", [b"", b'{"cells": [', b"\xff\xfe\x00", b"[]"])
def test_a_damaged_copy_is_kept_beside_a_fresh_one(book, damage):
    update(book)
    (book / "work" / EXERCISES).write_bytes(damage)
    assert "cannot be read" in update(book)[0]
    assert (book / "work" / EXERCISES).read_bytes() == damage
    assert STUB in (book / "work" / NEWER).read_text("utf-8")


@pytest.mark.parametrize("answered", [True, False])
def test_a_copy_at_the_top_of_work_moves_into_its_folder(book, answered):
    (book / "work").mkdir()
    old = shutil.copy(book / EXERCISES, book / "work" / "07-logits.ipynb")
    (answer if answered else autosave)(old)
    before = old.read_bytes()
    assert len(update(book)) == answered
    assert not old.exists() and not (book / "work" / NEWER).exists()
    assert ((book / "work" / EXERCISES).read_bytes() == before) == answered


def test_what_was_typed_in_tracked_files_is_brought_in_so_that_a_pull_succeeds(book):
    (book / "work").mkdir()
    answer(shutil.copy(book / EXERCISES, book / "work" / "07-logits.ipynb"), "return 'in work'")
    answer(book / EXERCISES)
    answer(book / CHAPTER, "return 'my notes'")
    typed = (book / EXERCISES).read_bytes()
    assert len(update(book)) == 3
    assert (book / "work/exercises/07-logits (earlier).ipynb").read_bytes() == typed
    assert (holding(book, "in work"), holding(book, "my notes")) == ([EXERCISES], [CHAPTER])
    assert update(book) == []
    pull(book, "second")


def test_tracked_files_that_were_only_opened_are_put_back(book):
    autosave(book / CHAPTER)
    autosave(book / EXERCISES)
    assert update(book) == []
    assert git(book, "status", "--porcelain") == ""


def test_an_authors_edit_stays_where_it_is(book):
    replace(book / CHAPTER, "first", "edited")  # as `refresh` leaves it
    assert update(book) == []
    autosave(book / CHAPTER)  # as Jupyter does, now that there is a workspace
    assert update(book) == []
    assert "edited" in (book / CHAPTER).read_text("utf-8")


@pytest.mark.parametrize("popped", [False, True])
def test_answers_that_were_stashed_to_let_a_pull_through_are_brought_in_once(book, popped):
    replace(book / EXERCISES, "first", "first, which I did")
    answer(book / EXERCISES)
    git(book, "stash")
    pull(book, "second")
    if popped:
        with pytest.raises(subprocess.CalledProcessError):
            git(book, "stash", "pop")
    stashed, other = update(book)
    assert "stashed" in stashed and ("git checkout HEAD" if popped else "newer") in other
    assert holding(book, ANSWER) == [EXERCISES]
    (book / "work" / EXERCISES).unlink()
    update(book)
    assert holding(book, ANSWER) == []


def test_without_git_answers_in_the_books_own_file_are_copied_once_and_left(book):
    (book / ".git").rename(book.parent / "elsewhere")
    answer(book / EXERCISES)
    assert len(update(book)) == 1
    assert update(book) == []
    assert holding(book, ANSWER) == [EXERCISES]
    assert ANSWER in (book / EXERCISES).read_text("utf-8")


def test_the_page_of_notices_opens_once_for_each_and_goes_with_them(tmp_path, capsys):
    notice = f"See {notices.link(tmp_path / NEWER)}."
    assert [notices.publish([notice], tmp_path) for _ in range(2)] == [True, False]
    assert capsys.readouterr().out == f"See work/{NEWER}.\n" * 2
    assert not notices.publish([], tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_every_link_of_the_real_workspace_stays_in_it(tmp_path):
    work = copy_of(tmp_path, "chapters", "exercises", "solutions") / "work"
    assert update(tmp_path) == []
    links = 0
    for page in work.glob("*/*"):
        text = page.read_text("utf-8")
        assert "```{" not in text, page.name
        for target in re.findall(r'(?:\]\(|href=\\?")([\w./-]+\.(?:ipynb|md))', text):
            links += 1
            found = (page.parent / target).resolve()
            assert found.is_file() and found.is_relative_to(work.resolve()), (page.name, target)
    assert links > 200
    assert "50,257" in (work / "chapters" / "cheat-sheet.md").read_text("utf-8")


def test_lab_gets_the_copy_of_a_named_notebook_or_the_folder_that_was_asked_for():
    for name, copy in {CHAPTER: CHAPTER, "work/99-none.ipynb": "exercises/99-none.ipynb"}.items():
        assert lab_options([name], "x")[-1] == str(WORK / copy)
    for folder in ("--notebook-dir=.", str(ROOT)):
        assert not any("root_dir" in option for option in lab_options([folder], "x"))
