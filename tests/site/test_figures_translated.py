"""The chapters' figures under made-up catalogues: every word is a message, and longer ones fit."""

import re

import pytest

from t2l.ledger.presets import PRESETS
from tests.figure_pages import first_pages
from tools.messages import texts

APART = {"Calculator", "FlowExplorer", "ForwardPass"}  # in test_kit_messages.py, and below
FIGURES = sorted(first_pages().keys() - APART)
# What is the same in every language: code, units, names, and the tokens that figures draw.
NOTATION = {
    *("contiguous", "exp", "ids", "inf", "nan", "out", "reshape", "tanh", "transpose", "view"),
    *("GELU", "ReLU", "GPT", "SXM", "TPU", "tiny", "KiB", "MiB", "GiB", "The", "bar", "ista"),
    *("block", "cup", "lse", "kFLOPs"),
    *("FLOPs", "MFLOPs", "GFLOPs", "TFLOPs"),
    "RTX",
}
QUOTED = {  # from PyTorch, whose errors are in English for every reader
    "ShapeClash": """RuntimeError: mat1 and mat2 shapes cannot be multiplied. The size of tensor a
    must match the size of tensor b at non-singleton dimension. nn.Linear, in_features"""
}
MARKED = """globalThis.asked = new Set();
    globalThis.t2lMessages = { get: (message) => (asked.add(message), `⟦${message}⟧`) };"""
LONGER = """globalThis.t2lMessages = { get: (message) =>
    message + " and more".repeat(20).slice(0, Math.ceil(0.4 * message.length)) };"""
TEXTS = """(host) => {
    const figure = host.firstChild, pieces = [];
    const walker = document.createTreeWalker(figure, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) pieces.push(walker.currentNode.data);
    const attributes = ["aria-label", "data-tip"].flatMap((name) =>
        [...figure.querySelectorAll(`[${name}]`)].map((element) => element.getAttribute(name)));
    return [pieces.join(" "), ...attributes];
}"""


@pytest.fixture
def open_all(site, tmp_path, open_page):
    """One page with each figure as its chapter has it, and with `catalogue` run before them."""
    chapters = "".join(path.read_text("utf-8") for path in sorted(site.glob("chapters/*.html")))
    static = site / "_static" / "t2l"
    parts = [f'<meta charset="utf-8"><base href="{static.as_uri()}/"><body style="margin:16px">']
    for name in ("book", *FIGURES):
        if (static / f"{name}.css").exists():
            parts.append(f'<link rel="stylesheet" href="{name}.css">')
    for name in FIGURES:
        parts.append(re.search(f'<div data-t2l-figure="{name}".*?</div>', chapters)[0])
        parts.append(f'<script defer src="{name}.js"></script>')

    def opener(catalogue, view):
        html = "".join([*parts, f"<script>{catalogue}</script>"])
        (tmp_path / "all.html").write_text(html, "utf-8")
        return open_page(tmp_path / "all", view)

    return opener


def each_state(page):
    """Each figure as it starts, and then after each of its choices and check boxes in turn."""
    for host in page.locator("[data-t2l-figure]").all():
        yield host
        for control in host.locator("[type=checkbox], [data-choice]").all():
            if control.is_visible():
                control.press("Space")
                yield host


def words_in(text):
    return set(re.findall("[A-Za-z]{3,}", text))


def outside_marks(text):
    text, found = re.subn("⟦[^⟦⟧]*⟧", " ", text)
    return outside_marks(text) if found else text


def test_every_word_on_show_is_data_or_part_of_a_message_that_babel_finds(open_all):
    page, strays = open_all(MARKED, "light"), {}
    for host in each_state(page):
        # Tokens are data. The value of a trait that offers a choice is an ID, and must not show.
        stored = host.evaluate("""({ dataset }) => Object.entries(
            { ...JSON.parse(dataset.state), ...JSON.parse(dataset.measured) }
        ).filter(([name, value]) => Array.isArray(value) || /^(text|title)$/.test(name))
            .flat(9).map((value) => JSON.stringify(value)).join(" ")""")
        shown = words_in(" ".join(map(outside_marks, host.evaluate(TEXTS))))
        name = host.get_attribute("data-t2l-figure")
        shown -= NOTATION | words_in(QUOTED.get(name, ""))
        if found := {word for word in shown if word not in stored}:
            strays.setdefault(name, set()).update(found)
    assert strays == {}

    asked = set(page.evaluate("[...asked]"))
    assert len(asked) > 250
    names = {preset["title"] for preset in PRESETS.values()}
    assert asked - texts() - names == set()


def test_messages_that_are_two_fifths_longer_fit_a_phone(open_all, figure_at):
    page = open_all(LONGER, "narrow")
    for host in each_state(page):
        assert figure_at(page, host).layout_faults() == []


def test_the_opening_figure_asks_for_known_messages_and_fits_longer_ones(open_figure):
    """It needs the scripts of the model in the page, so it is tried on its own page."""
    for catalogue in (MARKED, LONGER):
        figure = open_figure("index", "ForwardPass", "narrow")
        figure.page.add_init_script(catalogue)
        figure.page.reload()
        figure.root.locator('[name="two"]').click()
        figure.root.locator('[data-current="true"] .t2l-pad').first.wait_for()
        if catalogue == LONGER:
            assert figure.layout_faults() == []
        else:
            asked = set(figure.page.evaluate("[...asked]"))
            assert len(asked) > 40 and asked - texts() == set()
