"""Fake CUDA tensors have a device and no values: they catch a tensor left behind on the CPU."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.overrides import TorchFunctionMode

import t2l
from t2l.measure.probes import attention_maps, hidden_states
from t2l.model.decoder import Decoder
from t2l.model.generation import generate

GPT2 = {"model_type": "gpt2", "vocab_size": 11, "n_embd": 21, "n_layer": 1, "n_head": 3}
LLAMA = {
    "model_type": "llama",
    "vocab_size": 11,
    "hidden_size": 48,
    "intermediate_size": 13,
    "num_hidden_layers": 1,
    "num_attention_heads": 6,
    "num_key_value_heads": 3,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
    },
}


class WithoutDriver(TorchFunctionMode):
    """A CPU build of torch asks the CUDA driver before these few methods. Work out their shapes."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func.__name__ in ("__getitem__", "__invert__", "contiguous") and args[0].is_cuda:
            twin = torch.empty(args[0].shape, dtype=args[0].dtype)
            result = func(twin, *args[1:], **kwargs or {})
            return args[0].new_empty(result.shape)
        return func(*args, **kwargs or {})


@pytest.fixture(params=[GPT2, LLAMA], ids=["gpt2", "llama"])
def on_gpu(request):
    with torch.device("meta"):
        model = Decoder(request.param)
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    with FakeTensorMode(), WithoutDriver(), torch.no_grad():
        state = {name: torch.empty(shape, device="cuda") for name, shape in shapes.items()}
        model.load_state_dict(state, assign=True)
        yield model, torch.zeros(2, 5, dtype=torch.long, device="cuda")


def test_every_result_is_on_the_models_device(on_gpu):
    model, ids = on_gpu
    mask, cache = torch.ones_like(ids), model.new_cache()
    results = [
        model(ids, cache=cache),
        model(ids, cache=cache),
        generate(model, ids, 2),
        generate(model, ids, 2, temperature=0.7, mask=mask),
        hidden_states(model, ids),
        attention_maps(model, ids),
    ]
    assert {result.device.type for result in results} == {"cuda"}
    traced = t2l.trace(model, ids, mask)
    assert (traced.error, traced.stages[-1].shape) == (None, (2, 5, 11))


def test_the_fake_device_does_notice_a_stray_tensor(on_gpu):
    model, ids = on_gpu
    with pytest.raises(RuntimeError, match="same device"):
        model(ids, positions=torch.arange(5))
