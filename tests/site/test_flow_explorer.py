import random

import pytest
from playwright.sync_api import expect

import t2l
from t2l.figures import FlowExplorer
from t2l.figures.flow_explorer import MODELS
from t2l.text.units import format_bytes, format_count, format_flops

STEPS = ("ids", "embeddings", "heads", "scores", "hidden", "logits")
TOTALS = {
    "parameters": format_count,
    "forward_flops": format_flops,
    "weights_bytes": format_bytes,
    "logits_bytes": format_bytes,
}


@pytest.fixture
def explorer(open_figure):
    return open_figure("index", "FlowExplorer")


def assert_shows(explorer, cost):
    for total, spell in TOTALS.items():
        assert explorer.number(total) == getattr(cost, total)
        assert spell(getattr(cost, total)) in explorer.text()
    assert sum(explorer.number(f"{step}_flops") for step in STEPS) == cost.forward_flops
    assert explorer.number("logits_flops") == cost["lm_head"].flops
    assert explorer.number("scores_bytes") == cost.scores_bytes


def block(explorer, step):
    return explorer.root.locator(f'[data-step="{step}"] svg > [data-tip]').bounding_box()


@pytest.mark.parametrize("page", ["index", "chapters/01-the-whole-trip"])
def test_doubling_B_with_no_kernel_doubles_the_flops_and_says_so(open_figure, page):
    explorer = open_figure(page, "FlowExplorer")
    flops, size = explorer.number("forward_flops"), block(explorer, "logits")
    explorer.type(B=4)
    assert explorer.number("forward_flops") == 2 * flops
    assert "[4, 512, 50257]" in explorer.text()
    assert "B from 2 to 4: parameters unchanged, FLOPs ×2, logits ×2" in explorer.text()
    assert block(explorer, "logits")["height"] > size["height"]


def test_a_change_of_V_redraws_and_marks_the_logits_alone(explorer):
    hidden, logits = block(explorer, "hidden")["width"], block(explorer, "logits")["width"]
    explorer.type(V=200_000)
    assert block(explorer, "hidden")["width"] == hidden
    assert block(explorer, "logits")["width"] > logits
    marked = explorer.root.locator("[data-step]:has(.t2l-chip)")
    assert [row.get_attribute("data-step") for row in marked.all()] == ["logits"]


def test_every_model_shows_the_ledgers_numbers(explorer):
    explorer.type(B=3, S=7)
    for name in MODELS[1:]:
        explorer.choose("model", name)
        assert_shows(explorer, t2l.cost(name, B=3, S=7))
    explorer.choose("model", "toy")
    explorer.press("Use its batch: B = 2, S = 3")
    assert_shows(explorer, t2l.cost("toy", B=2, S=3))


def test_links_to_random_sizes_show_pythons_numbers(explorer):
    draw = random.Random(0)
    for _ in range(8):
        Nh = draw.randint(1, 100)
        sizes = {"B": 4096, "S": 131_072, "V": 500_000, "L": 256}
        state = {axis: draw.randint(2, most) for axis, most in sizes.items()}
        state |= {"model": draw.choice(MODELS), "Nh": Nh, "H": Nh * draw.randint(1, 300)}
        link = "&".join(f"{name}={value}" for name, value in state.items())
        explorer.page.evaluate("link => location.hash = link", f"FlowExplorer?v=1&{link}")
        explorer.root.get_by_text(f"[{state['B']}, {state['S']}]").wait_for()
        assert_shows(explorer, FlowExplorer(**state).cost())


def test_pointing_at_a_number_gives_every_digit(explorer):
    explorer.choose("model", "llama-3.1-8b")
    explorer.type(B=8, S=8192)
    logits = explorer.root.locator('[data-number="logits_bytes"]').first
    logits.hover()
    assert logits.inner_text() == "15.66 GiB"
    assert explorer.root.get_by_role("tooltip").inner_text() == f"{2 * 8_405_385_216:,} bytes"


def test_heads_that_do_not_divide_H_get_a_message_and_no_stale_number(explorer):
    explorer.type(H=1024)
    assert explorer.message() == "H=1024 does not divide into Nh=12 heads. Try 8 or 16 heads."
    assert explorer.text() == ""
    cures = explorer.root.locator(".t2l-cures button")
    assert cures.all_inner_texts() == ["Set Nh to 8", "Set Nh to 16"]
    cures.last.press("Enter")
    assert (explorer.message(), cures.count()) == ("", 0)
    assert "[2, 16, 512, 64]" in explorer.text()
    explorer.page.keyboard.press("ArrowRight")  # the focus has gone to the slider of Nh
    assert "[2, 32, 512, 32]" in explorer.text()
    explorer.type(H=263)  # a prime: the other suggestion, 263 heads, is more than the figure takes
    assert cures.all_inner_texts() == ["Set Nh to 1"]


def test_arrowing_through_the_models_keeps_B_and_S(explorer):
    explorer.type(B=5, S=8192)
    for key in ["ArrowUp", *["ArrowDown"] * (len(MODELS) - 1)]:
        explorer.root.locator('[name="model"]').press(key)
        assert "[5, 8192]" in explorer.text()
    assert_shows(explorer, t2l.cost(MODELS[-1], B=5, S=8192))


def test_it_says_why_gpt2s_parameters_grow_past_its_position_table(explorer):
    verdict = explorer.stage.locator(".t2l-verdict")
    explorer.type(S=1024)
    parameters = explorer.number("parameters")
    assert "position table" not in verdict.inner_text()
    explorer.slide("S")
    assert "a row of parameters for each of 1,024 positions" in verdict.inner_text()
    added = explorer.number("parameters") - parameters
    assert explorer.number("added_parameters") == added == (1536 - 1024) * 768
    explorer.slide("S", "ArrowLeft")
    assert "The table is back at that length" in verdict.inner_text()
    explorer.choose("model", "llama-2-7b")
    explorer.type(S=100_000)
    assert "position table" not in verdict.inner_text()


@pytest.mark.parametrize("text", ["", "0", "-3", "2.5", "1e30"])
def test_a_bad_size_gets_a_message(explorer, text):
    explorer.type(B=text)
    assert "B must be a whole number from 1 to 4,096" in explorer.message()
    assert explorer.text() == ""


def test_every_slider_works_by_keyboard_and_stays_within_what_makes_sense(explorer):
    for axis in ("B", "S", "Nh", "H", "V", "L"):
        for key in ("ArrowRight", "End", "Home"):
            before = explorer.drawing()
            explorer.slide(axis, key)
            assert explorer.message() == ""
            assert explorer.drawing() != before


def test_a_copied_link_restores_the_state(explorer, open_figure):
    explorer.choose("model", "llama-2-7b")
    explorer.type(B=5, V=40_000)
    explorer.press("Copy link")
    link = explorer.root.locator('[name="link"]').input_value()
    again = open_figure("index", "FlowExplorer", fragment=link[link.index("#") :])
    assert_shows(again, FlowExplorer(model="llama-2-7b", B=5, V=40_000).cost())


def test_a_damaged_link_keeps_its_good_parts_and_its_markup_stays_text(open_figure):
    explorer = open_figure("index", "FlowExplorer", fragment="#FlowExplorer?v=1&B=8&S=<i>x</i>")
    assert "it is <i>x</i>" in explorer.message()
    assert_shows(explorer, t2l.cost("gpt2", B=8, S=512))


@pytest.mark.parametrize("view", ["light", "narrow"])
def test_the_smallest_and_the_largest_sizes_fit(open_figure, view):
    explorer = open_figure("index", "FlowExplorer", view)
    for sizes in (
        [1, 1, 1, 2, 1, 1],
        [4096, 131_072, 32_768, 524_288, 256, 256],
        [1, 9999, 2, 2, 1, 2],
    ):
        explorer.type(**dict(zip(("B", "S", "H", "V", "L", "Nh"), sizes, strict=True)))
        assert explorer.layout_faults() == []


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_drag_never_covers_or_pulls_up_what_follows_and_leaves_no_gap(explorer, comes_back):
    explorer.type(S=1)
    mouse, frame = explorer.page.mouse, explorer.root.locator(".t2l-figure")
    box = explorer.root.locator('[data-slider="S"]').bounding_box()

    def heights():
        explorer.page.evaluate("new Promise((go) => requestAnimationFrame(() => setTimeout(go)))")
        return explorer.root.bounding_box()["height"], frame.bounding_box()["height"]

    room, drawn = heights()
    margin, seen = room - drawn, []
    mouse.move(box["x"] + 6, box["y"] + box["height"] / 2)
    mouse.down()
    for share in (0.2, 0.5, 1, 0.5, 0 if comes_back else 0.3):
        mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        seen.append(heights())
    mouse.up()
    rooms, drawings = zip(*seen, strict=True)
    assert max(drawings) > drawn + 100 and drawings[-1] < max(drawings)
    assert list(rooms) == sorted(rooms) and all(room >= drawn - 1 for room, drawn in seen)
    room, drawn = heights()
    assert room - drawn == pytest.approx(margin, abs=0.1)


@pytest.mark.parametrize("ending", ["release", "scroll"])
def test_another_figures_canvases_are_back_when_a_drag_ends_or_the_page_moves(open_figure, ending):
    explorer = open_figure("index", "FlowExplorer", whole=True)
    page, slider = explorer.page, explorer.root.locator('[data-slider="B"]')
    canvas = page.locator('[data-t2l-figure="ForwardPass"] canvas').first
    expect(canvas).to_be_visible()
    explorer.root.evaluate("(root) => root.scrollIntoView({ behavior: 'instant' })")
    slider.click(trial=True)  # waits until the page is still
    slider.hover()
    page.mouse.down()
    expect(canvas).to_be_hidden()
    if ending == "release":
        page.mouse.up()
    else:
        page.mouse.wheel(0, -200)
    expect(canvas).to_be_visible()
