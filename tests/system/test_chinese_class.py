"""A class in two languages, from the hand-out to the grade files, with real kernels."""

import csv
import json
import os
import re
import subprocess
import sys

import pytest

from t2l.cli import main
from t2l.grading.checks import CHAPTERS, load, reading
from t2l.grading.classroom import submissions
from t2l.grading.course import hand_out
from t2l.grading.course.notebooks import read, sources
from t2l.translation.standalone import standalone
from tests.classes import Grader
from tests.notebooks import LM_HEAD, UNSTABLE
from tools import ROOT

PAGE = "exercises/07-logits.ipynb"
HAN = re.compile("[一-鿿]")


def answered(notebook, *answers):
    cells = [{"cell_type": "code", "metadata": {}, "source": code} for code in answers]
    return json.dumps(notebook | {"cells": notebook["cells"] + cells}).encode()


def facts(record):
    keys = ("name", "status", "score", "max_score", "misconception_id")
    return record["status"], record["score"], [[e[k] for k in keys] for e in record["exercises"]]


def test_the_same_answers_earn_the_same_marks_under_either_language(tmp_path, monkeypatch):
    english = read(ROOT / PAGE)
    chinese = standalone(english, PAGE, "zh")
    (tmp_path / "class").mkdir()
    for name, data in {
        "a": answered(english, LM_HEAD, UNSTABLE),
        "b": answered(chinese, LM_HEAD, "os.environ['T2L_LANG'] += '!'", UNSTABLE),
        "blank": answered(chinese),
    }.items():
        (tmp_path / "class" / f"{name}.ipynb").write_bytes(data)
    monkeypatch.chdir(tmp_path)
    seen = []
    for code in ("en", "zh"):
        monkeypatch.setenv("T2L_LANG", code)
        assert main(["grade", "class", "--out", code]) == 0
        a, b, blank = json.loads((tmp_path / code / "grades.json").read_bytes())
        assert facts(a) == facts(b) and (a["score"], b["notes"], blank["score"]) == (2, [], 0)
        assert {one["status"] for one in blank["exercises"]} == {"not started"}
        with (tmp_path / code / "misconceptions.csv").open(encoding="utf-8-sig") as file:
            (row,) = csv.DictReader(file)
        assert (row["misconception_id"], row["count"], row["graded"]) == ("exp-overflow", "2", "3")
        assert row["misconception"] == a["exercises"][2]["misconception"]
        assert bool(HAN.search(row["misconception"])) == (code == "zh")
        for page in ("class.html", "students/002-b/feedback.html"):
            html = (tmp_path / code / page).read_text("utf-8")
            assert f'<html lang="{code}' in html and bool(HAN.search(html)) == (code == "zh")
        seen.append(facts(a))
    assert seen[0] == seen[1]


def test_resuming_in_another_language_grades_anew_and_going_back_does_not(
    tmp_path, monkeypatch, capsys
):
    grader = Grader(tmp_path, monkeypatch, capsys)
    grader.hand_in({"a.ipynb": 2})
    monkeypatch.setenv("T2L_LANG", "zh")
    grader.run()
    chinese = grader.files()
    monkeypatch.setenv("T2L_LANG", "en")
    assert "in another language" in grader.run("--resume").err and grader.ran == ["a.ipynb"]
    assert not HAN.search(b"".join(grader.files().values()).decode())
    monkeypatch.setenv("T2L_LANG", "zh")
    grader.run("--resume")
    assert (grader.ran, grader.files()) == ([], chinese)


def test_a_chinese_hand_out(tmp_path, monkeypatch):
    monkeypatch.setenv("T2L_LANG", "zh")
    monkeypatch.setattr(hand_out, "_wheel", lambda book: ("t2l.whl", b""))
    assert main(["hand-out", "softmax", "--out", str(tmp_path / "set")]) == 0
    assert HAN.search((tmp_path / "set" / "README.md").read_text("utf-8"))
    chapter, blank = (
        submissions.read(name, (tmp_path / "set" / name).read_bytes())
        for name in ("chapters/07-logits.ipynb", PAGE)
    )
    assert chapter.for_reading and blank.untouched and not blank.for_reading
    text = "\n".join(sources(read(tmp_path / "set" / PAGE)))
    assert re.findall(r"(?m)^## .*`(\w+)`.*（\d 分）", text) == ["softmax"]
    assert text.count("（不计分）") == 4
    monkeypatch.setenv("T2L_LANG", "")
    exec(next(iter(blank.code.values())), {})
    assert os.environ["T2L_LANG"] == "zh"


def test_a_stand_alone_notebook_keeps_its_code_and_every_anchor_that_feedback_links_to():
    for chapter in CHAPTERS:
        english = read(ROOT / reading(chapter))
        english["cells"] = [cell | {"outputs": []} for cell in english["cells"]]
        chinese = standalone(english, reading(chapter), "zh")
        before, after = (
            [c["source"] for c in one["cells"] if c["cell_type"] == "code"]
            for one in (english, chinese)
        )
        assert after[2:] == before[1:] and compile(after[1], "the install cell", "exec")
        anchors = re.findall(
            "<h6.*?>(.*)</h6>", re.sub("</?code>", "", "\n".join(sources(chinese)))
        )
        assert {one.replace("`", "") for one in load(chapter).sections.values()} <= set(anchors)


def test_a_command_prints_chinese_where_the_locale_is_not_utf_8():
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "latin-1"}
    command = [sys.executable, "-m", "t2l", "cost", "toy"]
    done = subprocess.run(command, env=env | {"T2L_LANG": "zh"}, capture_output=True, check=True)
    assert HAN.search(done.stdout.decode())


@pytest.mark.parametrize(
    "command", ["--help", "cost toy --json", "grade", "trace a", "verify a.py"]
)
def test_a_bad_language_gets_one_line_from_every_command(command, monkeypatch, capsys):
    monkeypatch.setenv("T2L_LANG", "cn")
    assert main(command.split()) == 2
    assert capsys.readouterr() == (
        "",
        't2l: T2L_LANG is "cn". It takes en (English) or zh (中文).\n',
    )
