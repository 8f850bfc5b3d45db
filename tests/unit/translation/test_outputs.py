"""A stored output, translated, is what the same cell gives when it runs in Chinese."""

import json
import re

import pytest
from bs4 import BeautifulSoup

import t2l
from t2l.figures import Grid, sketch
from t2l.text import format_count, table
from t2l.text.captions import Phrasebook
from t2l.translation import outputs
from tests.translated_book import notebooks, shown

NEEDS_NO_MODEL = re.compile(r"\A(from t2l.figures import .*\n+)(where|Quiz|three_questions)\(")


@pytest.fixture
def in_chinese(monkeypatch):
    monkeypatch.setenv("T2L_LANG", "zh")


def read(html):
    """All that a reader gets from an output: its words, descriptions, links and figures' data."""
    soup = BeautifulSoup(html, "html.parser")
    states = [json.loads(tag["data-state"]) for tag in soup.select("[data-state]")]
    named = [tag.get("aria-label") or tag["href"] for tag in soup.select("[aria-label], [href]")]
    return soup.get_text(), named, states


def run(source):
    """The HTML of a cell that imports one thing, and shows a call of it."""
    imports, names = NEEDS_NO_MODEL.match(source)[1], {"t2l": t2l}
    exec(imports, names)
    result = eval(source.removeprefix(imports), names)
    if hasattr(result, "_repr_html_"):
        return result._repr_html_()
    return result._repr_mimebundle_()[0]["text/html"]


def test_a_stored_output_reads_as_the_cell_run_in_chinese(in_chinese):
    compared = 0
    for page, (_, chinese) in notebooks().items():
        for cell in chinese["cells"]:
            if NEEDS_NO_MODEL.match(source := "".join(cell["source"])):
                try:
                    fresh = run(source)
                except NameError:  # it uses a result of an earlier cell
                    continue
                assert read(*shown({"cells": [cell]})) == read(fresh), page
                compared += 1
    assert compared > 45


def test_code_printed_text_and_the_numbers_of_figures_are_the_same_in_both_editions():
    def numbers(value):
        if isinstance(value, dict | list):
            return [numbers(one) for one in (value.values() if isinstance(value, dict) else value)]
        return None if isinstance(value, str) else value

    def kept(notebook):
        code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        printed = [output.get("text") for cell in code for output in cell["outputs"]]
        pages = (BeautifulSoup(h, "html.parser") for h in shown(notebook) if "data-state" in h)
        hosts = [host for page in pages for host in page.select("[data-state]")]
        data = [json.loads(host[key]) for host in hosts for key in ("data-state", "data-measured")]
        return [cell["source"] for cell in code], printed, numbers(data)

    for page, (english, chinese) in notebooks().items():
        assert kept(english) == kept(chinese), page


def test_a_diagnosis_keeps_its_link_and_its_values():
    (wrong,) = (h for h in shown(notebooks()["solutions/01-the-whole-trip"][1]) if "✗" in h)
    text, links, _ = read(wrong)
    assert links == ["../chapters/01-the-whole-trip.ipynb#Text-in,-next-token-out"]
    assert "[[2,1],[3,0]]" in text and "第 1 章" in text
    assert set(re.findall("[a-z_]{3,}", text)) == {"best_next_tokens", "logits"}


def test_a_drawing_is_described_in_chinese_whether_stored_or_drawn_now(monkeypatch):
    def drawn():
        grids = [Grid("state", (1, 2)), "flatten", Grid("wrong", (2, 2), rows=["after", "right"])]
        return sketch(grids, ["flatten", grids[0]], caption="with a head of its own")._repr_html_()

    entries = t2l.text.languages.translations("zh", "captions/07-logits")
    stored = outputs.rewrite(drawn(), outputs.StoredPhrases(entries))
    monkeypatch.setenv("T2L_LANG", "zh")
    assert read(stored) == read(drawn()) and "flatten" not in stored and "wrong" not in stored


def test_a_readers_tokens_and_sentences_are_never_translated(in_chinese):
    tokens = ["The", "mon", "right", "after", "5 of cups", "a cup of tea", "<b>block of</b>"]
    lines = table(["after"], [[token] for token in tokens]).text.splitlines()
    assert lines[1:] == tokens and lines[0] != "after"
    drawn = sketch([Grid("ids", [tokens], columns=tokens)], caption="x")._repr_html_()
    assert read(drawn)[0].count("".join(tokens)) == 2


def test_none_still_means_no_caption_and_no_note():
    assert str(table(["ID"], [[257]], None)) == str(table(["ID"], [[257]]))
    with_none, without = ([Grid("x", [[1]], **note)] for note in ({"note": None}, {}))
    assert sketch(with_none, caption="c") == sketch(without, caption="c")


def test_the_books_own_tokens_are_never_translated():
    def cells(notebook):
        pages = (BeautifulSoup(html, "html.parser") for html in shown(notebook) if "of<" in html)
        return [cell.get_text() for page in pages for cell in page.select("td, div > span")]

    found = 0
    for page, (english, chinese) in notebooks().items():
        assert cells(chinese).count("of") == cells(english).count("of"), page
        found += cells(english).count("of")
    assert found > 5


def test_every_figure_is_described_in_chinese():
    labels = [
        label
        for _, chinese in notebooks().values()
        for html in shown(chinese)
        for label in re.findall('aria-label="(.*?)"', html.partition(">")[0])
    ]
    assert len(labels) > 70 and [one for one in labels if not re.search("[一-鿿]", one)] == []


def test_a_filled_caption_keeps_its_values():
    entries = {"{n} of {all}": "{all} 个里的 {n} 个", "padded on the {side}": "在{side}填充"}
    translate = Phrasebook(entries | {"left": "左侧"}).translate
    assert translate("2 of 1,024") == "1,024 个里的 2 个"
    assert translate("padded on the left") == "在左侧填充"
    assert translate("a cup of tea") == "a cup of tea"


@pytest.mark.parametrize(
    ("n", "chinese"),
    [(9_999, "9,999"), (50_257, "5.026 万"), (124_439_808, "1.244 亿"), (15e12, "15 万亿")],
)
def test_large_counts_go_by_ten_thousands(n, chinese, monkeypatch):
    assert outputs.StoredPhrases({}).translate(format_count(n)) == chinese
    monkeypatch.setenv("T2L_LANG", "zh")
    assert format_count(n) == chinese
