"""What the figures of chapters 4 to 6 take from Python, and what they refuse."""

import pytest
import torch

import t2l
from t2l.errors import Refusal
from t2l.figures import AttentionMaps, BatchPacking, DepthWidth, LayerGuesses


@pytest.fixture(scope="module")
def tokenizer():
    return t2l.load_tokenizer("tiny")


def test_packing_starts_as_one_batch_with_nothing_cut(tokenizer):
    texts = ["the class", "a", "if the value is"]
    figure = BatchPacking(texts, tokenizer)
    assert ["".join(tokens) for tokens in figure.tokens] == texts
    assert figure.lengths == [len(tokenizer.encode(text)) for text in texts]
    assert (figure.B, figure.limit) == (3, max(figure.lengths))


def test_packing_stores_the_start_of_a_long_text_and_its_true_length(tokenizer):
    text = "the value " * 500
    figure = BatchPacking([text], tokenizer, side="left")
    assert (len(figure.tokens[0]), figure.limit, figure.side) == (16, 16, "left")
    assert figure.lengths == [len(tokenizer.encode(text))]


@pytest.mark.parametrize(
    ("texts", "state", "cause"),
    [
        ("one text", {}, "list of texts"),
        ([], {}, "1 to 12 texts, not 0"),
        (["a"] * 13, {}, "1 to 12 texts, not 13"),
        (["a", ""], {}, "Text 1 is empty"),
        (["a"], {"side": "top"}, "side"),
        (["a"], {"B": 0}, "'B'"),
    ],
)
def test_packing_refuses(tokenizer, texts, state, cause):
    with pytest.raises(Refusal, match=cause):
        BatchPacking(texts, tokenizer, **state)


def test_a_building_needs_a_floor():
    with pytest.raises(Refusal, match="'L'"):
        DepthWidth(L=0)


def test_guesses_are_ranked_and_the_final_leader_is_followed_first(tokenizer):
    by_layer = [[0.7, 0.1, 0.15, 0.05], [0.05, 0.6, 0.25, 0.1], [0.1, 0.3, 0.4, 0.2]]
    logits = torch.full((3, 2, 11), -torch.inf)
    logits[:, 0, 0] = 0
    logits[:, 1, 4:8] = torch.tensor(by_layer).log() + 50
    figure = LayerGuesses(logits, torch.tensor([9, 3]), tokenizer)
    _, b, c, d = tokenizer.labels([4, 5, 6, 7])
    assert (figure.position, figure.layer) == (1, 2)
    assert figure.columns[1]["guesses"][2] == [[c, 0.4], [b, 0.3], [d, 0.2]]
    assert figure.columns[1]["curves"] == [[c, [0.15, 0.25, 0.4]], [b, [0.1, 0.6, 0.3]]]


@pytest.mark.parametrize(
    ("logits", "ids", "cause"),
    [
        (torch.zeros(3, 1, 5, 11), torch.zeros(5), r"\[3, 1, 5, 11\]"),
        (torch.zeros(3, 5, 11), torch.zeros(1, 5), r"\[1, 5\]"),
        (torch.zeros(1, 5, 11), torch.zeros(5), "L=0"),
        (torch.zeros(3, 31, 11), torch.zeros(40), r"\[3, 31, 11\] and the IDs \[40\]"),
        (torch.zeros(3, 0, 11), torch.zeros(0), "at least 1 token"),
        (torch.full((3, 5, 11), torch.inf), torch.zeros(5), "nan or inf"),
    ],
)
def test_guesses_refuse(tokenizer, logits, ids, cause):
    with pytest.raises(Refusal, match=cause):
        LayerGuesses(logits, ids.long(), tokenizer)


@pytest.mark.parametrize("given", [40, 32])
def test_guesses_keep_the_end_of_a_long_text(tokenizer, given):
    ids = torch.arange(40)
    logits = torch.eye(50)[ids + 1].expand(3, 40, 50)  # each token predicts the next ID
    figure = LayerGuesses(logits[:, -given:], ids, tokenizer)
    assert (figure.skipped, figure.position) == (8, 31)
    assert figure.tokens == tokenizer.labels(range(8, 40))
    best = [column["guesses"][-1][0][0] for column in figure.columns]
    assert best == tokenizer.labels(range(9, 41))


@pytest.mark.parametrize(("S", "folded"), [(1, 0), (16, 0), (17, 2), (130, 115)])
def test_maps_group_the_middle_of_a_long_text_and_lose_no_weight(S, folded):
    scores = 3 * torch.randn(2, 3, S, S, generator=torch.Generator().manual_seed(0))
    maps = (scores + torch.ones(S, S).tril().log()).softmax(dim=-1)
    figure = AttentionMaps(maps, [str(i) for i in range(S)])
    groups = [[i] for i in range(S)]
    if folded:
        groups[1 : 1 + folded] = [list(range(1, 1 + folded))]
    assert figure.folded == folded
    assert figure.tokens == [str(group[0]) if len(group) == 1 else "…" for group in groups]
    weights = maps[1, 2].tolist()
    for n, (row, queries) in enumerate(zip(figure.maps[1][2], groups, strict=True)):
        totals = [sum(weights[i][j] for i in queries for j in keys) for keys in groups[: n + 1]]
        assert row == pytest.approx([1000 * total / len(queries) for total in totals], abs=0.51)


def test_maps_refuse_an_empty_text():
    with pytest.raises(Refusal, match="at least 1 token"):
        AttentionMaps(torch.zeros(2, 3, 0, 0), [])
