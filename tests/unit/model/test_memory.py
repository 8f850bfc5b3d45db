import pytest
import torch

from t2l.measure.memory import Footprint


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_it_follows_new_tensors_until_they_are_freed(device):
    given = torch.empty(100, device=device)
    with Footprint() as seen:
        first = given.clone()
        view = first.view(4, 25)
        del first
        small = given.new_empty(10)
        del view
        small.zero_()
    assert seen.history == [("clone", 400), ("view", 400), ("new_empty", 440), ("zero_", 40)]
    assert (seen.peak_bytes, seen.largest_bytes, seen.kept_bytes()) == (440, 400, 40)


def test_it_sees_what_autograd_saves():
    x = torch.ones(100, requires_grad=True)
    with Footprint() as seen:
        loss = x.exp().sum()
        assert seen.kept_bytes() == 400 + 4
        torch.autograd.grad(loss, x)
    assert seen.kept_bytes() == 4
