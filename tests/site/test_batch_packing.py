import json

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

import t2l
from t2l.figures import BatchPacking
from t2l.figures.kit.bundle import shared_css
from t2l.figures.kit.live import site_files
from t2l.model.decoder import positions_from_mask
from t2l.site.live_figures import HERE

PAGE = "chapters/04-batch"
# Every cell's text, in the order in which it stands on the screen.
CELLS = """cells => cells
    .map(cell => [cell.firstChild.getBoundingClientRect(), cell.textContent])
    .sort(([a], [b]) => Math.round(a.y - b.y) || a.x - b.x).map(([, text]) => +text)"""
SPILLING = """cells => cells.filter(cell => [...cell.querySelectorAll("text")].some(text => {
    const [word, box] = [text, cell.firstChild].map(part => part.getBoundingClientRect());
    return word.width > box.width + 1 || word.height > box.height + 1;
})).map(cell => cell.textContent)"""


@pytest.fixture
def packing(open_figure):
    figure = open_figure(PAGE, "BatchPacking")
    figure.page.emulate_media(reduced_motion="reduce")
    return figure


def masks(figure, B, side="right", by_length=False, limit=None):
    lengths = json.loads(figure.root.get_attribute("data-state"))["lengths"]
    rows = [torch.ones(n, dtype=torch.long)[:limit] for n in lengths]
    rows = sorted(rows, key=len) if by_length else rows
    batches = [rows[start : start + B] for start in range(0, len(rows), B)]
    return [pad_sequence(batch, batch_first=True, padding_side=side) for batch in batches]


def test_the_waste_and_the_work_are_pytorchs_and_the_ledgers(packing):
    drawings = set()
    for B, by_length, limit in [(8, False, 10), (3, False, 10), (4, True, 10), (5, True, 4)]:
        packing.type(B=B, limit=limit)
        packing.choose("by_length", by_length)
        batches = masks(packing, B, by_length=by_length, limit=limit)
        cells = torch.cat([mask.flatten() for mask in batches])
        work = sum(t2l.cost("gpt2", *mask.shape).forward_flops for mask in batches)
        assert packing.number("passes") == len(batches)
        assert packing.number("padding") == (cells == 0).sum()
        assert packing.number("waste") == pytest.approx(1 - float(cells.double().mean()))
        assert packing.number("flops") == work
        drawings.add(packing.drawing())
    assert len(drawings) == 4
    assert packing.number("lost") == masks(packing, 8)[0].sum() - cells.sum()


def test_the_mask_and_positions_on_screen_are_the_models(packing):
    packing.type(B=3)
    for side in ("left", "right"):
        packing.choose("side", side)
        for shows, make in [("mask", lambda mask: mask), ("positions", positions_from_mask)]:
            packing.choose("shows", shows)
            expected = [n for m in masks(packing, 3, side) for n in make(m).flatten().tolist()]
            assert packing.stage.locator("[data-cell]").evaluate_all(CELLS) == expected


def test_the_verdict_counts_the_rows_that_end_in_padding(packing):
    short = int((masks(packing, 8)[0][:, -1] == 0).sum())
    assert f"{short} rows end in padding" in packing.text()
    packing.choose("side", "left")
    assert "holds every text's last token" in packing.text()
    packing.slide("B", "Home")
    assert "nothing is padded" in packing.text()


def test_a_bad_value_gets_a_message_and_the_extremes_fit_a_phone(open_figure):
    packing = open_figure(PAGE, "BatchPacking", view="narrow")
    packing.page.emulate_media(reduced_motion="reduce")
    packing.type(B=0)
    assert "from 1 to 8" in packing.message()
    assert packing.text() == ""
    for B, limit in [(1, 1), (8, 10)]:
        packing.type(B=B, limit=limit)
        assert packing.layout_faults() == []


@pytest.mark.parametrize("columns", [10, 16])
def test_on_a_phone_every_word_is_whole_and_inside_its_cell(open_figure, tmp_path, columns):
    words = ["The", "handed", "coffee", "喜欢", "already", "WWW", "a", "😀"] * 2
    state = {"tokens": [words[:columns], ["a"]], "lengths": [columns, 1], "limit": columns}
    state |= {"B": 2, "side": "right", "shows": "tokens", "by_length": False}
    script = site_files(BatchPacking, HERE / "host.js")["BatchPacking.js"]
    (tmp_path / "page.html").write_text(
        f'<meta charset="utf-8"><style>{shared_css()}</style><body style="margin:16px">'
        f"<div data-t2l-figure=BatchPacking data-state='{json.dumps(state)}' data-measured={{}}>"
        '</div><script src="f.js"></script>',
        encoding="utf-8",
    )
    (tmp_path / "f.js").write_text(script, encoding="utf-8")
    packing = open_figure(tmp_path / "page", "BatchPacking", view="narrow", whole=True)
    cells = packing.stage.locator('[data-cell="token"]')
    assert cells.all_text_contents() == [*words[:columns], "a"]
    assert cells.evaluate_all(SPILLING) == []
    assert packing.layout_faults() == []
