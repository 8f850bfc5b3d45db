import pytest
import torch

import t2l
from t2l import book
from t2l.errors import Unavailable
from t2l.measure.probes import hidden_states

PAGE = "chapters/05-hidden-states"
GPT2 = "openai-community/gpt2"


@pytest.fixture
def guesses(open_figure):
    return open_figure(PAGE, "LayerGuesses")


def verdict(figure):
    return figure.stage.locator(".t2l-verdict").inner_text().replace("\xa0", " ")


@torch.no_grad()
def test_climbing_by_keyboard_gives_the_models_own_guesses(guesses):
    try:
        model, tokenizer = t2l.load_model(GPT2), t2l.load_tokenizer(GPT2)
    except Unavailable:
        pytest.skip("GPT-2 is not downloaded")
    states = hidden_states(model, torch.tensor([tokenizer.encode(book.SENTENCE)]))[:, 0, 6]
    best = model.lm_head(model.final_norm(states)).softmax(dim=-1).max(dim=-1)
    guesses.type(layer=0)
    guesses.stage.locator("svg").first.press("ArrowLeft")
    for p, token in zip(best.values.tolist(), tokenizer.labels(best.indices), strict=True):
        assert guesses.number("p0") == pytest.approx(p, abs=1e-3)
        assert f"layers run: “{token}”" in verdict(guesses)
        guesses.page.keyboard.press("ArrowUp")


def test_pointing_up_the_last_column_goes_from_the_to_tea_to_coffee(guesses):
    for layer, token in [(1, "the"), (7, "tea"), (9, "coffee")]:
        before = guesses.drawing()
        guesses.stage.locator(".t2l-cell").nth((12 - layer) * 8 + 7).hover(force=True)
        assert f"{layer} of 12 layers run: “ {token}”" in verdict(guesses)
        assert guesses.drawing() != before


def test_on_a_phone_the_columns_follow_the_position_and_a_bad_one_is_refused(open_figure):
    guesses = open_figure(PAGE, "LayerGuesses", view="narrow")
    grid = guesses.stage.locator("svg").first
    assert "coffee" in grid.text_content()
    guesses.type(position=0, layer=0)
    assert "coffee" not in grid.text_content()
    assert guesses.layout_faults() == []
    guesses.type(position=8)
    assert "from 0 to 7" in guesses.message()
    assert guesses.text() == ""
