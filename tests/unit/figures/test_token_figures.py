"""The Python side of the figures of chapters 2 and 3."""

import pytest
import torch

from t2l import book
from t2l.errors import Refusal
from t2l.figures import EmbeddingLookup, TokenCutter
from t2l.figures.kit.live import host_html

E, IDS, WORDS = torch.tensor(book.TOY_TABLE), torch.tensor(book.TOY_IDS), book.TOY_WORDS


def test_a_notebook_stores_the_text_as_text_and_none_of_the_merges():
    assert TokenCutter().text == book.SENTENCE
    stored = host_html(TokenCutter(text="</div><script>'"))
    assert "<script>" not in stored
    assert len(stored) < 1000


def test_a_refused_text_leaves_the_figure_as_it_was():
    cutter = TokenCutter(text="😀" * 500)
    with pytest.raises(Refusal, match="501 characters, and the figure takes 500"):
        cutter.text += "!"
    assert len(cutter.text) == 500


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: TokenCutter(text="a\udc80"), "not valid Unicode"),
        (lambda: TokenCutter(merges=50_001), "50000"),
        (lambda: TokenCutter(tokenizer="bert"), "gpt2"),
        (lambda: EmbeddingLookup(E.T, IDS, WORDS), r"E is \[4, 10\]"),
        (lambda: EmbeddingLookup(E, IDS + 4, WORDS), "ID 10 .* 0 to 9"),
        (lambda: EmbeddingLookup(E, IDS[0], WORDS), r"must be \[B,S\]"),
        (lambda: EmbeddingLookup(E, IDS.view(1, 6), WORDS), "S is 6"),
        (lambda: EmbeddingLookup(E / 0, IDS, WORDS), "finite"),
    ],
)
def test_bad_input_is_named(build, words):
    with pytest.raises(Refusal, match=words):
        build()
