"""The site's search, from its box, as a reader uses it."""

import re
from urllib.parse import urlencode

import pytest

from t2l.measure.advice import CLASHES
from t2l.measure.clashes import last_error
from tools import ROOT
from tools.exercises import read

PAGE = "chapters/10-when-it-breaks"
TRACEBACK = (
    """Traceback (most recent call last):
  File "train.py", line 12, in forward
    return F.linear(input, self.weight, self.bias)
RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x8 and 7x16)

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
"""
    + '  File "model.py", line 31, in <module>\n    loss = step(batch)\n' * 200
)
READERS_OWN = {
    "four-numbers": "mat1 and mat2 shapes cannot be multiplied (4096x25088 and 9216x1000)",
    "a-stack-of-matmuls": "RuntimeError: Expected size for first two dimensions of batch2 tensor "
    "to be: [96, 64] but got: [96, 512].",
    "types-and-devices": "Expected all tensors to be on the same device, but found at least two "
    "devices, cuda:0 and cpu! (when checking argument for argument mat2 in method wrapper_CUDA_mm)",
    "reshaping-and-stretching": "shape '[16, 512, 32, 128]' is invalid for input of size 8388608",
    "an-id-out-of-range": "torch.AcceleratorError: CUDA error: device-side assert triggered",
    "the-axes-of-the-loss": f"{TRACEBACK}ValueError: Expected input batch_size (512) to match "
    "target batch_size (508).",
}


@pytest.fixture
def search(open_page):
    """`search(text)` types a short text or pastes a long one, and gives the results' addresses."""
    page = open_page("search")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    def find(text):
        page.locator('.bd-search-container input[name="q"]').press("ControlOrMeta+a")
        if len(text) > 40:
            page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
            page.keyboard.press("ControlOrMeta+v")
        else:
            page.keyboard.type(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.locator(".search-summary:not(:empty)").wait_for()
        return [link.get_attribute("href") for link in page.locator("ul.search a").all()]

    find.page = page
    return find


def test_an_error_leads_to_its_section_whatever_its_numbers(search):
    for section, message in READERS_OWN.items():
        assert search(message)[0] == f"{PAGE}.html#{section}"
    assert len(search.page.url) < 4000 < len(urlencode({"q": TRACEBACK}))
    search.page.locator("ul.search a").first.click()
    search.page.wait_for_url("**#the-axes-of-the-loss")
    assert "target batch_size" in search.page.locator(":target").inner_text()


def test_a_part_of_an_error_finds_the_chapter(search):
    for words in (
        "shapes cannot be multiplied (32x768",
        "Expected all tensors to be on the same device",
    ):
        assert f"{PAGE}.html" in search(words)


def test_each_error_happens_in_the_section_that_the_search_leads_to():
    happens, section = set(), ""
    for cell in read(ROOT / f"{PAGE}.ipynb")["cells"]:
        if cell["cell_type"] == "markdown":
            for heading in re.findall(r"^#+ (.*)", "".join(cell["source"]), re.MULTILINE):
                section = re.sub(r"\W+", "-", heading.lower())
        for output in cell.get("outputs", []):
            text = output.get("evalue") or "".join(output.get("data", {}).get("text/plain", ""))
            happens |= {(e.kind, section) for e in map(last_error, text.splitlines()) if e}
    wanted = {(kind, clash["section"]) for kind, clash in CLASHES.items() if clash["wordings"]}
    assert {kind for kind, _ in wanted - happens} == {"gpu_assert"}


def test_a_shape_finds_the_sections_that_speak_of_it(search):
    found = search("[B,S,H]")
    assert any(address.startswith(f"{PAGE}.html#") for address in found)
    assert search("(b, s, h)") == found
    assert search("[B,Nh,S,Dh]")[0].startswith("chapters/06-attention-heads.html")
    assert search("[B,V,V,V]") == []


def test_a_term_leads_to_its_own_anchor_and_to_where_it_is_taught(search):
    def term(name):
        return f"chapters/glossary.html#term-{name}"

    first, second, *_ = search("multi-head attention")
    assert first == term("multi-head-attention")
    assert second.startswith("chapters/06-attention-heads.html#")
    assert search("gqa")[0] == term("grouped-query-attention")
    assert term("peak-memory") in search("显存")
    american = search("quantization")
    assert american[0] == term("quantisation") and search("quantisation") == american
    assert f"{PAGE}.html" in search("standardized pixels")  # the chapter says "standardised"

    search("KV cache")
    search.page.locator("ul.search a").first.click()
    search.page.wait_for_url("**#term-kv-cache")
    assert search.page.locator(":target strong").inner_text() == "KV cache"


def test_a_query_stays_text(search):
    search("<b id=mine>x</b> Target 7 is out of bounds <i>")
    assert search.page.locator("ul.search a").count() > 0
    assert search.page.locator("#mine").count() == 0


def test_the_glossary_has_the_fields_own_words_each_at_one_anchor(open_page):
    page = open_page("chapters/glossary")
    rows = page.locator("#terms tbody tr").evaluate_all(
        "(rows) => rows.map((row) => [row.id, ...[...row.cells].map((cell) => cell.innerText)])"
    )
    assert len({anchor for anchor, *_ in rows} - {""}) == len(rows)
    assert all(re.search("[\u4e00-\u9fff]", chinese) for _, _, chinese, _ in rows)
    meanings = {name.lower(): text for _, names, _, text in rows for name in names.split(", ")}
    for chapter, names in {
        1: "transformer, decoder-only, autoregressive, softmax",
        3: "rope",
        5: "residual stream, feed-forward network, logit lens",
        6: "self-attention, multi-head attention, scaled dot-product attention, gqa, "
        "flashattention",
        7: "perplexity",
        9: "backpropagation",
        11: "kv cache, mla, mfu",
        12: "quantisation",
        13: "gemm, hbm, sram, tensor core",
        15: "data parallelism, tensor parallelism, fsdp, zero, all-gather, reduce-scatter",
    }.items():
        for name in names.split(", "):
            assert re.findall(r"Chapter (\d+)", meanings[name]) == [str(chapter)]
