"""How chapters 1 to 8 take a reader's own sentence, and how they store their pictures."""

import re

import nbformat
import pytest

from tools import ROOT

MARKED = "sentence = book.SENTENCE  # or your own text, in quotes"


def code_cells(number):
    [path] = (ROOT / "chapters").glob(f"{number:02}-*.ipynb")
    cells = nbformat.read(path, as_version=4).cells
    return [cell for cell in cells if cell.cell_type == "code"]


@pytest.mark.parametrize("number", range(1, 9))
def test_one_line_beside_the_imports_sets_the_sentence(number):
    sources = [cell.source for cell in code_cells(number)]
    assert re.findall(".*SENTENCE.*", "\n".join(sources)) == [MARKED]
    assert MARKED in next(source for source in sources if "import book" in source)


@pytest.mark.parametrize("number", range(1, 9))
def test_no_claim_is_skipped_in_silence(number):
    code = "\n".join(cell.source for cell in code_cells(number))
    assert re.findall(r"^ *(?:if|assert) .*(?:is|on)_gpt2.*", code, re.MULTILINE) == []


@pytest.mark.parametrize("number", [3, 5, 6, 7])
def test_a_real_tensor_is_drawn_by_visible_code_and_has_alt_text(number):
    [cell] = [cell for cell in code_cells(number) if "plt.show()" in cell.source]
    assert not cell.metadata.get("tags")
    assert cell.metadata.mystnb.image.alt
    assert ["image/png" in output.get("data", {}) for output in cell.outputs] == [True]
