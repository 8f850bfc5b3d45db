"""Every chapter on GPT-2, with `T2L_TEXT` set to one token, to Chinese and to a paragraph."""

import os
import re
import subprocess
import sys

import pytest

from tools import ROOT
from tools.checks import PARAGRAPH
from tools.reference import GPT2

CHAPTERS = sorted((ROOT / "chapters").glob("*.ipynb"))


@pytest.mark.parametrize(
    ("text", "a_token"),
    [("Hello", "['Hello']"), ("我喜欢机器学习", "[1, 17]"), (PARAGRAPH, "' ferry'")],
    ids=["one token", "Chinese", "a paragraph"],
)
def test_every_chapter_follows_the_text_and_says_which_claims_it_skips(text, a_token):
    settings = {"T2L_TEXT": text, "T2L_MODEL": GPT2, "MPLBACKEND": "agg", "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, ROOT / "tests" / "sentence_code.py", *CHAPTERS],
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    printed = re.split(r"(?m)^=== \d\d.*\n", done.stdout)[1:]
    assert len(printed) == len(CHAPTERS) and all(printed)
    assert a_token in printed[0]
    assert "Not checked, since it is about the book's own sentence" in printed[0]
    assert "missing from font" not in done.stderr
