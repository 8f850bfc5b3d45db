"""The formulas behind PeakMemory and DeviceSplit, against real tensors."""

import pytest
import torch
import torch.nn.functional as F

import t2l
from t2l.figures import DeviceSplit, PeakMemory
from t2l.measure.memory import Footprint


@pytest.mark.parametrize(
    ("B", "S", "H", "V", "C"),
    [(3, 50, 7, 2003, 16), (1, 5, 64, 3001, 2), (2, 11, 3, 4001, 100)],
    ids=["logits dominate", "gradients dominate", "one short chunk"],
)
def test_the_peaks_are_what_a_real_step_holds(B, S, H, V, C):
    X, weight = torch.randn(B * S, H, requires_grad=True), torch.randn(V, H, requires_grad=True)
    targets = torch.randint(V, (B * S,))
    losses = {
        "plain": lambda: F.cross_entropy(F.linear(X, weight), targets),
        "chunked": lambda: t2l.linear_cross_entropy(X, weight, targets, chunk_size=C),
    }
    drawn = PeakMemory(B=B, S=S, H=H, V=V, C=C).numbers()
    for method, loss in losses.items():
        with Footprint() as seen:
            torch.autograd.grad(loss(), (X, weight))
        left_out = X.nbytes + weight.nbytes + seen.peak_bytes - drawn[method]
        assert 0 <= left_out < 64 * B * S + 4 * C * H  # a few numbers for each token
    assert drawn["chunks"] == len(targets.split(C))


@pytest.mark.parametrize("D", [1, 2, 3])
def test_a_device_holds_its_shards_and_their_product(D):
    X, W = torch.ones(2 * 5, 7), torch.ones(7, 11)
    shards = {
        "BS": (X.chunk(D)[0], W),
        "V": (X, W.chunk(D, 1)[0]),
        "H": (X.chunk(D, 1)[0], W.chunk(D)[0]),
    }
    drawn = DeviceSplit(B=2, S=5, H=7, V=11, D=D).numbers()
    for split, (x, w) in shards.items():
        assert drawn[f"{split}_holds"] == x.nbytes + w.nbytes + (x @ w).nbytes
        assert (drawn[f"{split}_sends"] == 0) == (D == 1)
