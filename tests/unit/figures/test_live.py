import json
import os
import subprocess
from html.parser import HTMLParser

import deno
import ipywidgets
import pytest
import torch

import t2l
from t2l import figures
from t2l.errors import Refusal
from t2l.figures import AttentionMaps, FlowExplorer, MatmulCells, Plot, Series, Stack, Temperature
from t2l.figures.kit.bundle import join


def elements(widget):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    bundle = widget._repr_mimebundle_()
    parser.feed((bundle[0] if isinstance(bundle, tuple) else bundle)["text/html"])
    return found


def test_every_exported_name_loads():
    assert [getattr(figures, name).__name__ for name in figures.__all__] == figures.__all__


def test_a_figure_links_to_a_stock_slider_both_ways():
    explorer, slider = FlowExplorer(), ipywidgets.IntSlider(3)
    ipywidgets.link((slider, "value"), (explorer, "B"))
    assert explorer.B == 3
    explorer.B = 5
    assert slider.value == 5


def test_a_model_brings_its_sizes_and_given_sizes_win():
    explorer = FlowExplorer(model="llama-2-7b", L=3)
    assert (explorer.H, explorer.L) == (4096, 3)
    explorer.model = "gpt2"
    assert explorer.cost().parameters == 124_439_808


def test_markup_in_a_figures_state_stays_text():
    words = ["'><script>alert(1)</script>", '"&amp;']
    found = elements(MatmulCells(torch.ones(1, 3), torch.ones(3, 2), ["我"], words))
    assert [tag for tag, _ in found] == ["div", "p", "em"]
    assert json.loads(found[0][1]["data-state"])["words"] == words


def test_the_docstring_is_the_alt_text():
    assert elements(FlowExplorer())[0][1]["aria-label"].startswith("The tensors from token IDs")


def test_a_stack_keeps_its_figures_for_the_site():
    found = elements(Stack([ipywidgets.IntSlider(), FlowExplorer(B=3)]))
    (state,) = [json.loads(a["data-state"]) for _, a in found if "data-state" in a]
    assert state["B"] == 3


def test_a_plot_stores_nan_and_inf_as_gaps():
    plot = Plot(Series("loss", range(3), [1.5, torch.nan, torch.inf]), title="t", x="x", y="y")
    (series,) = json.loads(elements(plot)[0][1]["data-measured"])["series"]
    assert series["points"] == [[0, 1.5], [1, None], [2, None]]


def test_temperature_leaves_out_tokens_that_are_ruled_out_and_labels_a_spare_id():
    logits = torch.full([1100], -torch.inf)
    logits[[1090, 5]] = torch.tensor([2.0, 1.0])
    figure = Temperature(logits, t2l.load_tokenizer("tiny"))
    assert (figure.tokens[0], figure.logits, figure.rest) == ("<spare 1090>", [2, 1], [])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: FlowExplorer(B=0), "'B'.*less than 1"),
        (lambda: FlowExplorer(batch=2), "no 'batch'"),
        (lambda: FlowExplorer(model="gpt5"), "gpt5"),
        (lambda: FlowExplorer(H=1024).cost(), "Try 8 or 16 heads"),
        (lambda: MatmulCells(torch.ones(2, 3), torch.ones(4, 2), "ab", "cd"), "the same H"),
        (lambda: Temperature(torch.ones(2, 3), None), r"\[V\], not \[2, 3\]"),
        (lambda: Temperature(torch.tensor([torch.nan]), None), "nan"),
        (lambda: AttentionMaps(torch.ones(2, 3, 5, 5), "abcd"), r"\[L,Nh,4,4\]"),
        (lambda: Plot(Series("a", [1], [1, 2]), title="t", x="x", y="y"), "1 x values and 2 y"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, cause):
    with pytest.raises(Refusal, match=cause):
        make()


def test_the_bundler_refuses_a_form_that_it_does_not_understand(tmp_path):
    (tmp_path / "a.js").write_text('import * as all from "./b.js";', encoding="utf-8")
    with pytest.raises(ValueError, match=r"a\.js: cannot bundle"):
        join(tmp_path / "a.js")


def test_the_bundler_renames_an_import_and_refuses_one_that_is_not_exported(tmp_path):
    (tmp_path / "b.js").write_text("export const x = 2;\nconst hidden = 3;", encoding="utf-8")
    (tmp_path / "a.js").write_text('import { x as z } from "./b.js";\nconsole.log(z * 21);')
    command = [deno.find_deno_bin(), "run", "--no-config", "--ext=js", "-"]
    script, _ = join(tmp_path / "a.js")
    printed = subprocess.check_output(
        command, input=script, text=True, env=os.environ | {"NO_COLOR": "1"}
    )
    assert printed == "42\n"
    (tmp_path / "a.js").write_text('import { x, hidden } from "./b.js";')
    with pytest.raises(ValueError, match=r"a\.js: \./b\.js exports no `hidden`"):
        join(tmp_path / "a.js")
