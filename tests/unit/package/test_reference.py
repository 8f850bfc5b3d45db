"""docs/reference.md follows the docstrings, and its examples give what they show."""

import doctest

import torch

import t2l
from tools import api


def test_the_page_is_not_stale():
    assert api.PAGE.read_text(encoding="utf-8") == api.text(), "run: python run.py api"


def test_its_examples_run():
    text = api.text().replace("```", "")  # a fence would be read as expected output
    names = {"t2l": t2l, "torch": torch}
    examples = doctest.DocTestParser().get_doctest(text, names, "reference", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried >= 20 and failed == 0
