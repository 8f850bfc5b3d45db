"""Read a `config.json` into what the decoder needs. What it cannot run exactly is refused."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any

from torch import Tensor
from torch.nn import functional

from t2l.errors import Refusal
from t2l.ledger.architecture import architecture
from t2l.ledger.families import SCHEMA
from t2l.model.rotary import Rotary
from t2l.text.messages import listed, say

Config = Mapping[str, Any]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "gelu_pytorch_tanh": partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
    "silu": functional.silu,
    "swish": functional.silu,
}

FAMILIES = ("gpt2", "llama", "mistral", "qwen2")

ROTARY_SETTINGS = {
    "default": (),
    "linear": ("factor",),
    "llama3": ("factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"),
}


@dataclass(frozen=True)
class Sizes:
    """A model's sizes, under the book's symbols."""

    V: int
    H: int
    L: int
    Nh: int
    Nkv: int
    Dh: int
    F: int
    max_positions: int


@dataclass(frozen=True)
class Architecture:
    """The sizes, and the few choices in which GPT-2 and Llama-style models differ."""

    sizes: Sizes
    activation: str
    norm_eps: float
    tied: bool
    rms_norm: bool = False
    gated_mlp: bool = False
    qkv_bias: bool = True
    out_bias: bool = True
    mlp_bias: bool = True
    rotary: Rotary | None = None  # None: a learned table of positions


def read_architecture(config: Config) -> Architecture:
    family = config.get("model_type")
    if family not in FAMILIES:
        raise _unknown("model_type", family, FAMILIES)
    _require(config, quantization_config=None)
    found = _ledgers_sizes(config)
    sizes = Sizes(*(found[name] for name in ("V", "H", "L", "Nh", "Nkv", "Dh", "F", "context")))
    features = {name: bool(found[name]) for name in ("tied", "qkv_bias", "out_bias", "mlp_bias")}
    return (_gpt2 if family == "gpt2" else _llama)(config, sizes, features)


def _ledgers_sizes(config: Config) -> Mapping[str, int]:
    """The ledger is the one reader of sizes. It gets only the keys that state one."""
    stated = {
        key: value
        for key, value in config.items()
        if key in SCHEMA["spellings"] and (value is not None or key in SCHEMA["may_be_null"])
    }
    return architecture(stated).sizes


def _gpt2(config: Config, sizes: Sizes, features: dict[str, Any]) -> Architecture:
    _require(
        config,
        add_cross_attention=False,
        scale_attn_weights=True,
        scale_attn_by_inverse_layer_idx=False,
    )
    return Architecture(
        sizes,
        activation=_activation(config, "activation_function", "gelu_new"),
        norm_eps=_number(config, "layer_norm_epsilon", 1e-5),
        **features,
    )


def _llama(config: Config, sizes: Sizes, features: dict[str, Any]) -> Architecture:
    if sizes.Dh % 2:
        raise Refusal(
            say("Rotary positions turn pairs of features, so Dh={Dh} must be even.", Dh=sizes.Dh)
        )
    if config["model_type"] == "mistral":  # which has a window unless its file says otherwise
        _require({**SCHEMA["family"]["mistral"]["keys"], **config}, sliding_window=None)
    if config["model_type"] == "qwen2":
        _require(config, use_sliding_window=False)
    return Architecture(
        sizes,
        activation=_activation(config, "hidden_act", "silu"),
        norm_eps=_number(config, "rms_norm_eps", 1e-6),
        rms_norm=True,
        gated_mlp=True,
        rotary=_rotary(config, sizes),
        **features,
    )


def _rotary(config: Config, sizes: Sizes) -> Rotary:
    # transformers 4 writes rope_theta and rope_scaling; 5 gathers both in rope_parameters.
    scaling = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if not isinstance(scaling, Mapping):
        raise Refusal(
            say("The rotary settings must be a JSON object, not {value}.", value=repr(scaling))
        )
    settings = {"original_max_position_embeddings": sizes.max_positions}
    settings |= {**config, **scaling}
    _require(settings, partial_rotary_factor=1, rope_interleaved=False)
    kind = str(scaling.get("rope_type", scaling.get("type", "default")))
    if kind not in ROTARY_SETTINGS:
        raise _unknown("rope_type", kind, ROTARY_SETTINGS)
    numbers = (_number(settings, key) for key in ROTARY_SETTINGS[kind])
    return Rotary(sizes.Dh, _number(settings, "rope_theta", 10000), *numbers)


def _unknown(key: str, value: object, known: Iterable[str]) -> Refusal:
    return Refusal(
        say(
            "The book's decoder cannot run {key}={value}. It runs {known}.",
            key=key,
            value=repr(value),
            known=listed(known),
        )
    )


def _require(config: Config, **supported: object) -> None:
    for key, value in supported.items():
        if config.get(key) not in (None, value):
            found = str(config[key])[:60]
            raise Refusal(
                say(
                    "The book's decoder cannot run {key}={found}. It needs {key}={value}.",
                    key=key,
                    found=found,
                    value=value,
                )
            )


def _number(config: Config, key: str, default: float | None = None) -> Any:
    value = default if config.get(key) is None else config[key]
    if value is None:
        raise Refusal(say("The configuration has no {key}, which the decoder needs.", key=key))
    if type(value) not in (int, float) or not isfinite(value) or value <= 0:
        raise Refusal(
            say("{key} must be a number above 0, not {value}.", key=key, value=repr(value))
        )
    return value


def _activation(config: Config, key: str, default: str) -> str:
    name = str(config.get(key, default))
    if name not in ACTIVATIONS:
        raise _unknown(key, name, ACTIVATIONS)
    return name
