"""Choosing a device, with the GPU played by a stand-in whose kernels work or fail."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from t2l import book, devices
from t2l.errors import Refusal

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


class Card(TorchFunctionMode):
    """Holds tensors as any card does. If it is too old, reading a kernel's result fails."""

    def __init__(self, too_old):
        super().__init__()
        self.too_old, self.kernels, self.places = too_old, 0, []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if "device" in kwargs:
            self.places.append(kwargs.pop("device"))
        self.kernels += func.__name__ == "matmul"
        if func.__name__ == "item" and self.too_old:
            raise RuntimeError(f"{NO_KERNEL}\nCUDA kernel errors might be reported late.")
        return func(*args, **kwargs)


@pytest.fixture(autouse=True)
def a_gpu_is_reported(monkeypatch):
    monkeypatch.delenv("T2L_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: None)
    devices.choose.cache_clear()
    yield
    devices.choose.cache_clear()


def test_a_working_gpu_is_tried_once_and_used_in_silence(capsys):
    with Card(too_old=False) as card:
        book.device(), book.device()
    assert (card.places, card.kernels) == (["cuda", "cuda"], 1)
    assert capsys.readouterr().out == ""


def test_an_old_gpu_gives_way_to_the_cpu_with_one_notice(capsys):
    with Card(too_old=True) as card:
        book.device(), book.device()
    assert (card.places, card.kernels) == (["cuda", "cpu"], 1)
    notice = capsys.readouterr().out
    assert notice.count("runs on the CPU") == 1
    assert f"({NO_KERNEL})" in notice


@pytest.mark.parametrize("name", ["cuda", "cuda:1"])
def test_an_old_gpu_that_was_asked_for_is_refused_every_time(monkeypatch, name):
    monkeypatch.setenv("T2L_DEVICE", name)
    for _ in range(2):
        with Card(too_old=True) as card, pytest.raises(Refusal, match=f"{name}.*no kernel image"):
            book.device()
        assert card.places == [name]


def test_asking_for_the_cpu_leaves_the_gpu_alone(monkeypatch):
    monkeypatch.setenv("T2L_DEVICE", "cpu")
    with Card(too_old=True) as card:
        book.device()
    assert (card.places, card.kernels) == (["cpu"], 0)


@pytest.mark.parametrize(("name", "cause"), [("cuda", "finds no CUDA GPU"), ("gpu", "no device")])
def test_a_device_that_is_not_there_is_refused(monkeypatch, name, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("T2L_DEVICE", name)
    with pytest.raises(Refusal, match=cause):
        book.device()


def test_memory_that_torch_only_keeps_in_reserve_counts_as_free(monkeypatch):
    free = [100]
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: free.append(20))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (sum(free), 400))
    assert book.free_bytes(torch.device("cuda")) == 120
