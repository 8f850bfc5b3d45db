import random
from functools import cache
from urllib.parse import urlencode

import pytest

import t2l
from t2l.figures import TokenCutter, token_cutter
from t2l.figures.kit.live import host_html, site_files
from t2l.model import bpe
from t2l.model.tokenizer import load_merges
from t2l.site.live_figures import HERE

PAGE, GPT2 = "chapters/02-tokenizer", "openai-community/gpt2"
SENTENCE = "The barista handed me a cup of"
FRAGMENTS = [
    *"abetTS0179 .,!'<>&\\\"\n\t\x1b\x1f\x85\xa0\u2028\u3000\ufeff\ufffd\u200b",
    *"éß我喜欢語のがд٣½😀☕",
    *("the", " the", "'s", "'ll", "'LL", "   ", "\n\n ", "aaaaa", "e\u0301", "👩\u200d🔬", "🇬🇧"),
    *("<b>", "</script>", "&amp;", "=" * 70, " function", "<|endoftext|>"),
]
real = cache(t2l.load_tokenizer)
merges_of = cache(load_merges)


def random_text(seed, fragments):
    return "".join(random.Random(seed).choices(FRAGMENTS, k=fragments))[:500]


def ids(figure):
    figure.stage.locator(".t2l-strip").wait_for()
    return [int(text) for text in figure.stage.locator(".t2l-id").all_text_contents()]


@pytest.fixture
def cutter(open_figure):
    return open_figure(PAGE, "TokenCutter")


def test_the_examples_are_right_before_the_merges_load(cutter):
    assert "This is GPT-2's tokenizer" in cutter.text()
    for title, text in token_cutter.EXAMPLES:
        cutter.press(title)
        assert ids(cutter) == real(GPT2).encode(text)
    assert cutter.page.evaluate("Object.keys(t2lAssets)") == []
    cutter.type(text="espresso")
    assert ids(cutter) == real(GPT2).encode("espresso")
    assert cutter.page.evaluate("Object.keys(t2lAssets)") == ["TokenCutter.gpt2"]


@pytest.mark.parametrize(("choice", "name"), [("gpt2", GPT2), ("tiny", "tiny")])
def test_any_text_gets_the_real_tokenizers_ids(cutter, choice, name):
    cutter.choose("tokenizer", choice)
    for seed in range(6):
        text = random_text(seed, 5 + 30 * seed)
        cutter.type(text=text)
        assert ids(cutter) == real(name).encode(text)
        assert "\ufffd" not in cutter.text()
    assert cutter.number("V") == real(name).vocab_size
    assert (cutter.number("characters"), cutter.number("bytes")) == (len(text), len(text.encode()))


def test_fewer_merges_give_a_smaller_V_and_a_larger_S(cutter):
    text = random_text(7, 60).replace("<|endoftext|>", "") + SENTENCE
    cutter.type(text=text)
    for n in (12268, 12267, 300, 1, 0):
        cutter.type(merges=n)
        python = bpe.BPE(merges_of(GPT2)[:n])
        assert ids(cutter) == python.encode(text)
        assert (cutter.number("V"), cutter.number("S")) == (python.vocab_size, len(ids(cutter)))
    cutter.slide("merges")
    assert cutter.number("V") == 258


def test_the_buttons_go_to_the_merges_that_change_this_text(cutter):
    cutter.press("Undo a merge")
    assert real(GPT2).labels(ids(cutter))[1:4] == [" bar", "ist", "a"]
    cutter.press("Next merge")
    assert "number 12,268, which joined ist and a into ID 12523" in cutter.text()
    assert merges_of(GPT2)[12267] == (b"ist", b"a")


def test_an_example_or_a_button_brings_back_every_merge(cutter):
    spaces = dict(token_cutter.EXAMPLES)["Spaces"]
    for button, text in [("All merges", SENTENCE), ("Spaces", spaces)]:
        cutter.slide("merges", "Home")
        cutter.press("Next merge")
        assert cutter.number("V") < 300
        cutter.press(button)
        assert ids(cutter) == real(GPT2).encode(text)


def test_typing_at_the_start_of_a_full_box_loses_nothing(cutter):
    text, box = "0123456789" * 50, cutter.root.locator('[name="text"]')
    cutter.type(text=text)
    box.press("ControlOrMeta+Home")
    cutter.page.keyboard.type("Tea ")
    assert box.input_value() == f"Tea {text}"
    assert "504 characters, and the figure takes 500" in cutter.message()
    assert ids(cutter) == real(GPT2).encode(f"Tea {text}"[:500])
    for _ in "Tea ":
        cutter.page.keyboard.press("Backspace")
    assert (cutter.message(), ids(cutter)) == ("", real(GPT2).encode(text))


def test_bytes_stand_under_their_character(cutter):
    cutter.type(text="😀")
    [span] = cutter.stage.locator(".t2l-span").all()
    assert span.locator(".t2l-character").inner_text() == "😀"
    assert span.locator(".t2l-piece").all_inner_texts() == ["f0 9f 98", "80"]
    assert ids(cutter) == [47249, 222]
    cutter.press("Chinese")
    assert "".join(cutter.stage.locator(".t2l-character").all_inner_texts()) == "我喜欢机器学习"
    assert cutter.number("S") == 17


def test_a_link_restores_the_state_and_markup_in_it_stays_text(open_figure):
    text = "<img src=x> & <b>#1</b>\r\n我 100%"
    query = urlencode({"text": text, "merges": 500, "tokenizer": "tiny"})
    first = open_figure(PAGE, "TokenCutter", fragment=f"#TokenCutter?{query}")
    assert ids(first) == bpe.BPE(merges_of("tiny")[:500]).encode(text)
    assert "tiny's tokenizer, with 500 of its 767 merges" in first.text()
    assert first.root.locator("img, .t2l-strip b").count() == 0
    first.type(merges=40)
    first.press("Copy link")
    fragment = "#" + first.root.locator('[name="link"]').input_value().partition("#")[2]
    assert ids(open_figure(PAGE, "TokenCutter", fragment=fragment)) == ids(first)


def test_long_text_and_bad_values_get_a_message(open_figure):
    cutter = open_figure(PAGE, "TokenCutter", "narrow", "#TokenCutter?text=" + "a" * 501)
    assert "501 characters, and the figure takes 500" in cutter.message()
    cutter.press("Keep the first 500")
    assert cutter.number("characters") == 500
    cutter.type(text="😀" * 20_000)
    assert "20,000 characters, and the figure takes 500" in cutter.message()
    assert ids(cutter) == real(GPT2).encode("😀" * 500)
    cutter.type(text="-" * 300 + "のがのが" * 9 + "\u200b" * 20)
    assert (cutter.message(), cutter.layout_faults()) == ("", [])
    cutter.type(merges=50_001)
    assert "from 0 to 50,000" in cutter.message()
    assert cutter.text() == ""
    cutter.type(merges=7, text="")
    assert "Empty text has no tokens" in cutter.text()


@pytest.mark.parametrize("lost", ["before the build", "on use"])
def test_without_gpt2s_merges_it_shows_tinys_and_says_so(open_figure, tmp_path, monkeypatch, lost):
    files = site_files(TokenCutter, HERE / "host.js")
    monkeypatch.setattr(token_cutter, "GPT2", str(tmp_path))  # a folder with no tokenizer
    without = site_files(TokenCutter, HERE / "host.js")
    script = (files if lost == "on use" else without)["TokenCutter.js"]
    host = host_html(TokenCutter(text="tea"))
    page = f'<meta charset="utf-8">{host}<script src="f.js"></script>'
    asset = "TokenCutter.gpt2.js"
    for name, text in {"page.html": page, "f.js": script, asset: without[asset]}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    cutter = open_figure(tmp_path / "page", "TokenCutter", whole=True)
    assert ids(cutter) == real("tiny").encode("tea")
    assert "GPT-2's merges could not be loaded. This is tiny's tokenizer." in cutter.text()
    assert cutter.number("V") == 1024
