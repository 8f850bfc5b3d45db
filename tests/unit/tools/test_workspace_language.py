"""One workspace in two languages: a switch rewords the book's own prose, and nothing else."""

import json
import os
import sys

import pytest

from t2l.grading.classroom import submissions, whole_files
from t2l.grading.classroom.marking import exercises_of
from t2l.text import languages
from tests.books import replace
from tools.workspace import __main__ as lab
from tools.workspace.update import update

CHAPTER, EXERCISES, PAGE = "chapters/07-x.ipynb", "exercises/07-x.ipynb", "chapters/terms.md"
NEWER = "exercises/07-x (newer).ipynb"
CHINESE = {
    "Exercises 7: Logits": "练习 7：Logits",
    "The `real` model": "真实模型",
    "Write it.": "写出来。",
    "Write it well.": "好好写。",
    "A hint.": "一条提示。",
    "Terms": "术语",
}


class Book:
    def __init__(self, root, monkeypatch):
        self.root, self.work, self.monkeypatch, self.options = root, root / "work", monkeypatch, []
        monkeypatch.setattr(languages, "LOCALE", root / "locale")
        monkeypatch.setattr(lab, "ROOT", root)
        monkeypatch.setattr(lab, "WORK", self.work)
        monkeypatch.setattr(lab, "start_lab", self.options.extend)
        monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(root / "runtime"))
        monkeypatch.setenv("PATH", os.environ["PATH"])
        self.publish("Write it.")
        self.translate(CHINESE)

    def publish(self, task):
        prose = ["# Exercises 7: Logits", f"## The `real` model\n\n{task}", "A hint."]
        cells = [{"cell_type": "markdown", "metadata": {}, "source": text} for text in prose]
        cells.append({"cell_type": "code", "metadata": {}, "outputs": [], "source": "f = ..."})
        stamp = {"generated": submissions.fingerprint([*prose, "f = ..."])}
        notebook = json.dumps({"cells": cells, "metadata": {"t2l": stamp}, "nbformat": 4})
        for name, text in {CHAPTER: notebook, EXERCISES: notebook, PAGE: "# Terms\n"}.items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def translate(self, entries):
        folder = self.root / "locale" / "zh" / "pages"
        folder.mkdir(parents=True, exist_ok=True)
        text = "".join(f'msgid "{en}"\nmsgstr "{zh}"\n\n' for en, zh in entries.items())
        for name in ("07-x.po", "terms.po"):
            (folder / name).write_text(text, encoding="utf-8")
        languages.translations.cache_clear()

    def start(self, *options, variable=""):
        self.options.clear()
        self.monkeypatch.setenv("T2L_LANG", variable)
        self.monkeypatch.setattr(sys, "argv", ["lab", *options])
        lab.main()

    def text(self, name):
        if name.endswith(".md"):
            return (self.work / name).read_text("utf-8")
        return "\n".join("".join(cell["source"]) for cell in self.cells(name))

    def cells(self, name):
        return json.loads((self.work / name).read_bytes())["cells"]

    def answer(self, name=EXERCISES):
        """An answer with its output, a note above it, and a remark in the book's own hint."""
        notebook = json.loads((self.work / name).read_bytes())
        *_, hint, code = notebook["cells"]
        hint["source"] += " Mine."
        code.update(source=["f = '答案'\n", "f"], execution_count=3, outputs=[{"text": "\ud83d"}])
        notebook["cells"].insert(1, {"cell_type": "markdown", "metadata": {}, "source": "Terms"})
        (self.work / name).write_text(json.dumps(notebook), encoding="ascii")
        return [notebook["cells"][1], hint, code]

    def own(self, name=EXERCISES):
        return [self.cells(name)[n] for n in (1, 3, 4)]

    def files(self):
        found = (path for path in self.work.rglob("*") if path.is_file())
        return {path.relative_to(self.work).as_posix(): path.read_bytes() for path in found}


@pytest.fixture
def book(tmp_path, monkeypatch):
    yield Book(tmp_path, monkeypatch)
    languages.translations.cache_clear()


def test_a_choice_is_kept_and_going_back_gives_the_same_files(book):
    book.start()
    english = book.files()
    book.start("--lang", "zh", "--no-browser")
    assert "写出来。" in book.text(CHAPTER) and book.text(PAGE).startswith("# 术语")
    assert os.environ["T2L_LANG"] == "zh" and book.options[-1] == "--no-browser"
    assert book.options[0].endswith("zh") and "--lang" not in book.options
    chinese = book.files()
    book.start()
    assert (book.files(), os.environ["T2L_LANG"]) == (chinese, "zh")
    book.start("--lang=en", variable="zh")
    assert book.files() == english | {".language": b"en"}
    book.start(variable="zh_CN.UTF-8")
    assert book.files() == chinese


@pytest.mark.parametrize("order", [("en", "zh", "en", "zh"), ("zh", "en", "zh", "en")])
def test_a_switch_leaves_all_that_the_learner_typed(book, order):
    book.start("--lang", order[0])
    own, copy = book.answer(), "exercises/my try.ipynb"
    (book.work / copy).write_bytes((book.work / EXERCISES).read_bytes())
    replace(book.work / PAGE, "\n", "\nMy term.\n")
    page = book.text(PAGE)
    for code in order[1:]:
        book.start("--lang", code)
        for name in (EXERCISES, copy):
            assert book.own(name) == own
            assert (
                ("写出来。" in book.text(name))
                == (code == "zh")
                != ("Write it." in book.text(name))
            )
        assert book.text(PAGE) == page
        assert sorted(book.files()) == [".language", CHAPTER, PAGE, EXERCISES, copy]


def test_a_new_translation_is_no_new_edition_and_new_english_is(book):
    book.start("--lang", "zh")
    own = book.answer()
    book.translate(CHINESE | {"Write it.": "请实现。", "Terms": "词汇"})
    assert update(book.root) == []
    assert "请实现。" in book.text(EXERCISES) and "请实现。" in book.text(CHAPTER)
    assert "词汇" in book.text(PAGE)
    book.publish("Write it well.")
    assert len(update(book.root)) == 1
    assert "请实现。" in book.text(EXERCISES) and "好好写。" in book.text(NEWER)
    book.start("--lang", "en")
    assert "Write it." in book.text(EXERCISES) and "Write it well." in book.text(NEWER)
    assert book.own() == own


def test_the_grader_knows_a_chinese_copy_as_it_knows_an_english_one(book):
    book.start("--lang", "zh")
    chapter, blank = (submissions.read(n, book.files()[n]) for n in (CHAPTER, EXERCISES))
    assert chapter.for_reading and blank.untouched and not blank.for_reading
    replace(book.work / EXERCISES, "练习 7", "甲的练习 7")
    named = submissions.read(EXERCISES, book.files()[EXERCISES])
    assert not named.untouched and {e.chapter for e in exercises_of(named)} == {"07-logits"}


def test_a_switch_that_was_cut_off_loses_nothing_and_is_finished_by_the_next_start(book):
    def full(path, *_):
        path.write_bytes(b"{")
        raise OSError(28, "No space left on device")

    book.start()
    own, before = book.answer(), book.files()[EXERCISES]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(whole_files, "flush", full)
        book.start("--lang", "zh")
    assert book.files()[EXERCISES] == before
    book.start()
    assert "写出来。" in book.text(EXERCISES) and book.own() == own


def test_a_damaged_copy_stays_as_it_is(book):
    book.start()
    (book.work / EXERCISES).write_bytes(b'{"cells": [{"cell_type": "mark')
    book.start("--lang", "zh")
    assert book.files()[EXERCISES] == b'{"cells": [{"cell_type": "mark'
    assert "写出来。" in book.text(NEWER)


@pytest.mark.parametrize(
    ("options", "variable", "cause"),
    [(["--lang", "fr"], "", '--lang is "fr"'), ([], "cn", 'T2L_LANG is "cn"'), ([], "zh", "Shut")],
)
def test_a_bad_language_or_an_open_lab_is_refused_in_one_line(
    book, capsys, options, variable, cause
):
    book.start()
    (book.root / "runtime").mkdir()
    running = {"pid": os.getpid(), "root_dir": str(book.work)}
    (book.root / "runtime" / "jpserver-1.json").write_text(json.dumps(running), encoding="utf-8")
    before = book.files()
    with pytest.raises(SystemExit, match="2"):
        book.start(*options, variable=variable)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and book.files() == before
    book.start()  # a second window in the same language is as welcome as ever


def test_the_chinese_settings_only_add_the_menus_language():
    english, chinese = (
        json.loads((lab.SETTINGS / f / "overrides.json").read_bytes()) for f in ("", "zh")
    )
    assert chinese == english | {"@jupyterlab/translation-extension:plugin": {"locale": "zh_CN"}}
