"""The figures in real JupyterLab, with a real kernel."""

import shutil

import nbformat
import pytest
from playwright.sync_api import expect

import t2l
from tests.lab import running
from tests.reference_pass import assert_ranked, reference_pass
from tools import ROOT

CHAPTER = "01-the-whole-trip.ipynb"
CELLS = [
    """import ipywidgets
from t2l.figures import FlowExplorer, Stack, TokenCutter
explorer = FlowExplorer()
slider = ipywidgets.IntSlider(2, min=1, max=64, description="stock")
ipywidgets.link((slider, "value"), (explorer, "B"))
Stack([slider, explorer])""",
    "print('Python sees', explorer.B, explorer.S, explorer.cost().forward_flops)",
    "explorer.model = 'llama-3.1-8b'",
    "TokenCutter()",
    """import torch, t2l
from t2l import figures as f
from t2l.text.richtext import table
display(
    f.MatmulCells(torch.ones(2, 3), torch.ones(3, 4), "ab", "cdef"),
    f.Temperature(torch.arange(1024.0) / 100, t2l.load_tokenizer("tiny")),
    f.HeadSplit(), f.Calculator(), f.ShapeClash(mode="add", left="4, 1", right="4"),
    f.LinearPlane(), f.DeviceSplit(), table(["text"], [["$5 and $6"]]),
)""",
    """trip = f.ForwardPass(t2l.load_model("tiny"), t2l.load_tokenizer("tiny"), text="for x")
trip""",
    "print('Python reads', repr(trip.text)); trip.text = 'The class of'",
]


@pytest.fixture(scope="module")
def lab(chromium, tmp_path_factory):
    """`lab(name)` opens a notebook."""
    home, folder = tmp_path_factory.mktemp("jupyter"), tmp_path_factory.mktemp("notebooks")
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "mine.ipynb")
    shutil.copy(ROOT / "chapters" / CHAPTER, folder)
    with running(chromium, home, folder, "jupyterlab", "--allow-root") as open_path:

        def opener(name):
            page = open_path(f"lab/workspaces/{name[:2]}/tree/{name}")
            page.get_by_text("| Idle").wait_for()
            return page

        yield opener


def run_cell(page, number):
    page.locator(".jp-CodeCell .cm-content").nth(number).click()
    page.keyboard.press("Control+Enter")


def test_the_explorer_is_two_way_with_python_and_with_a_stock_slider(lab, figure_at):
    page = lab("mine.ipynb")
    run_cell(page, 0)
    explorer = figure_at(page, page.locator(".t2l-FlowExplorer"))
    flops = explorer.root.locator('[data-number="forward_flops"]')
    stock = page.locator(".widget-slider .widget-readout")

    def expect_cost(model, B, S):
        exact = str(t2l.cost(model, B=B, S=S).forward_flops)
        expect(flops).to_have_attribute("data-exact", exact, timeout=120_000)
        return exact

    expect_cost("gpt2", 2, 512)
    explorer.type(B=7)
    explorer.slide("S")  # Lab must not take the arrow key
    expect(stock).to_have_text("7", timeout=60_000)
    run_cell(page, 1)
    page.get_by_text(f"Python sees 7 768 {expect_cost('gpt2', 7, 768)}").wait_for()

    stock.press("ControlOrMeta+a")
    stock.press_sequentially("9")
    stock.press("Enter")
    expect_cost("gpt2", 9, 768)
    run_cell(page, 2)
    expect_cost("llama-3.1-8b", 9, 768)
    growth = t2l.cost("llama-3.1-8b").parameters / t2l.cost("gpt2").parameters
    assert explorer.root.locator(".t2l-chip").first.inner_text() == f"×{growth:.3g}"
    explorer.press("Copy as Python")
    call = explorer.root.locator('[name="link"]').input_value()
    assert call == 'FlowExplorer(model="llama-3.1-8b", B=9, S=768, H=4096, V=128256, L=32, Nh=32)'

    run_cell(page, 3)  # its merges come from the kernel, on request
    cutter = figure_at(page, page.locator(".t2l-TokenCutter"))
    cutter.type(text="😀")
    expect(cutter.stage).to_contain_text("47249", timeout=60_000)

    run_cell(page, 4)
    page.locator(".t2l-DeviceSplit .t2l-stage svg").first.wait_for()
    expect(page.locator(".t2l-figure:has(.t2l-stage > *)")).to_have_count(9, timeout=60_000)
    temperature = figure_at(page, page.locator(".t2l-Temperature"))
    warm = temperature.number("p0")
    temperature.type(T=0.05)
    assert temperature.number("p0") > 5 * warm
    assert page.locator(".t2l-output td").all_text_contents() == ["$5 and $6"]  # and no maths

    run_cell(page, 5)  # the kernel's model answers, and none is offered for download
    trip = figure_at(page, page.locator(".t2l-ForwardPass"))
    for text in ("for x", "if x is"):
        trip.type(text=text)
        assert_ranked(trip, reference_pass("tiny", text).logits[0, -1].softmax(-1), 1e-4)
    assert trip.root.locator('[name="load"]').count() == 0
    trip.press("Append it")
    run_cell(page, 6)
    page.get_by_text("Python reads 'if x is ").wait_for()
    expect(trip.root.locator(".t2l-token b")).to_have_text(["The", "␣class", "␣of"])


def test_a_freshly_cloned_chapter_reads_well_before_it_is_run(lab):
    page = lab(CHAPTER)
    page.get_by_text("Live figure.").first.wait_for()
    text = page.locator(".jp-Notebook").inner_text()
    assert "A text's tokens, their states in every layer" in text
    assert "model not found" not in text
    marked = page.locator('.t2l-sketch span[style*="font-weight"]').first
    assert marked.evaluate("(el) => getComputedStyle(el).backgroundColor") != "rgba(0, 0, 0, 0)"
    picture = page.get_by_alt_text("The linear layers' share of the counted FLOPs")
    assert picture.evaluate("async (img) => (await img.decode(), img.naturalWidth)") > 400
