"""The cells tagged `gpu-sized` run at a GPU's sizes on the meta device, under a meter."""

import ast
from functools import partial

import pytest
import torch
import torch.nn.functional as F

import t2l
from t2l import book, figures
from t2l.measure import timing
from t2l.measure.memory import Footprint
from t2l.text.richtext import table
from t2l.text.units import format_bytes
from tools import ROOT
from tools.exercises import read

GIB = 2**30
CONTEXT = 0.8 * GIB  # allowed for CUDA's own use, its libraries' workspace and a desktop
MODEL = t2l.cost("gpt2", dtype="fp32").weights_bytes


def cells(number):
    [path] = (ROOT / "chapters").glob(f"{number}-*.ipynb")
    for cell in read(path)["cells"]:
        if cell["cell_type"] == "code":
            yield "".join(cell["source"]), "gpu-sized" in cell["metadata"].get("tags", [])


def run_on_card(number, size, monkeypatch):
    """The chapter's names afterwards, and the most that the card held, with GPT-2 loaded."""

    def once(job, device, rounds=5):
        job()
        return 1.0

    meter = Footprint()
    monkeypatch.setattr(book, "free_bytes", lambda _: size - CONTEXT - MODEL - meter.kept_bytes())
    monkeypatch.setattr(timing, "median_seconds", once)
    monkeypatch.setattr(torch, "randn", partial(torch.randn, device="meta"))
    names = {"torch": torch, "F": F, "t2l": t2l, "book": book, "table": table}
    names |= {"Plot": figures.Plot, "Series": figures.Series, "Footprint": Footprint}
    names |= {"format_bytes": format_bytes, "median_seconds": once}
    names |= {"device": torch.device("meta"), "on_gpu": True}
    for source, sized in cells(number):
        for node in ast.parse(source).body:
            if sized or isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ImportFrom):
                with meter:
                    exec(ast.unparse(node), names)
    return names, CONTEXT + MODEL + meter.peak_bytes


@pytest.mark.parametrize(("gib", "V"), [(4, 32_000), (6.3, 128_256)])
def test_chapter_13_times_the_largest_head_that_fits(monkeypatch, gib, V):
    names, peak = run_on_card(13, gib * GIB, monkeypatch)
    assert names["stored"].shape == (V, 4096)
    assert 3 * names["stored"].nbytes < peak < gib * GIB


@pytest.mark.parametrize(("gib", "BS"), [(4, 2048), (8.5, 8192)])
def test_chapter_14_takes_as_many_tokens_as_fit(monkeypatch, gib, BS):
    names, peak = run_on_card(14, gib * GIB, monkeypatch)
    assert names["problem"][0].shape == (BS, 768)
    assert 3 * 4 * BS * 50_257 < peak < gib * GIB
