"""Build transformers' own text model from a configuration, with no weights and no foreign code."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import nn
from transformers.models.auto import modeling_auto as classes

from t2l.errors import Refusal, quote
from t2l.ledger.checks import whole
from t2l.ledger.configs import text_config
from t2l.ledger.families import LIMITS
from t2l.text.messages import say, together

# Keys that name code to fetch or to run: a model's own, a kernel from the Hub, or a quantiser.
_NAMES_CODE = re.compile(r"_.*|auto_map|custom_.*|.*_implementation|quantization_config")
_LAYER_COUNT = re.compile(r"(n|num)_(\w+_)?(layers?|blocks)")
_MAIN_SIZES = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads")
_READS_AN_ENCODER = ("is_encoder_decoder", "add_cross_attention")
_OTHER_TASK = re.compile(r"\w+For(\w*Classification|QuestionAnswering|MaskedLM|MultipleChoice)")


class OutOfScope(Refusal):
    """The model is not a decoder-only language model."""


@dataclass(frozen=True)
class Built:
    model: Any
    config: Any  # the text model's
    parameters: set[nn.Parameter]  # likewise
    notes: list[str]


def build(stated: Mapping[str, Any]) -> Built:
    with _refusing():
        settings = _plain(stated)
        family, notes = _family(settings)
        outer = transformers.AutoConfig.for_model(**settings | {"model_type": family})
        config = outer.get_text_config(decoder=True)
    _check_scope(outer, config)
    if config is not outer:
        notes.append(say("Only the text model is counted."))
        wrapper = settings if "text_config" in settings else outer.to_dict()
        if (tied := text_config(wrapper).get("tie_word_embeddings")) is not None:
            config.tie_word_embeddings = tied  # which the wrapper, with the LM head, may decide
    notes += _check_sizes(config, settings.get("text_config") or settings)
    if "auto_map" in stated:
        notes.append(
            say("The code that the file names is not run. The model is transformers' own.")
        )
    if stated.get("quantization_config"):
        notes.append(say("The checkpoint is quantised, but its bytes are counted in the dtype."))

    if config.model_type in classes.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        model = _on_meta(transformers.AutoModelForCausalLM, config)
        return Built(model, config, set(model.parameters()), notes)
    is_causal = family in classes.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    auto = (
        transformers.AutoModelForCausalLM if is_causal else transformers.AutoModelForImageTextToText
    )
    model = _on_meta(auto, outer)
    parts = nn.ModuleList([model.get_decoder(), model.get_output_embeddings()])
    return Built(model, config, set(parts.parameters()), notes)


def _plain(value: Any) -> Any:
    """A copy without the keys that name code, at any depth."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    for key, count in value.items():
        if _LAYER_COUNT.fullmatch(str(key)) and type(count) is int and count > LIMITS["layers"]:
            whole(key, count, high=LIMITS["layers"])
    return {key: _plain(v) for key, v in value.items() if not _NAMES_CODE.fullmatch(str(key))}


def _family(settings: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The model_type, or else the one whose class the file names, as Kimi K2's names DeepSeek's."""
    family, named = settings.get("model_type"), settings.get("architectures")
    if isinstance(family, str) and family in transformers.CONFIG_MAPPING:
        return family, []
    for other, name in classes.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.items():
        if named == [name]:
            note = say(
                "transformers has no model_type {value}, so this is its {name}, the class that "
                "the file names.",
                value=quote(family),
                name=name,
            )
            return other, [note]
    if family is None:
        raise Refusal(say("model_type is missing, so there is no model to build."))
    raise Refusal(
        say(
            "transformers {version} has no model_type {value}, and code that a configuration "
            "names is never run. A newer transformers may have it.",
            version=transformers.__version__,
            value=quote(family),
        )
    )


def _check_scope(outer: Any, config: Any) -> None:
    family = outer.model_type
    is_encoder = family in classes.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not any(
        getattr(config, key, False) for key in ("is_decoder", "causal")
    )
    looks_ahead = getattr(config, "use_bidirectional_attention", None) in (True, "all")
    writes_text = {family, config.model_type} & {
        *classes.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
        *classes.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    }
    tasks = [name for name in outer.architectures or [] if _OTHER_TASK.fullmatch(str(name))]
    if any(getattr(c, key, False) for c in (outer, config) for key in _READS_AN_ENCODER):
        fault = say("{value} has an encoder, whose result its decoder reads.", value=quote(family))
    elif is_encoder or looks_ahead or getattr(config, "is_causal", True) is False:
        fault = say("{value} is an encoder.", value=quote(family))
    elif not writes_text:
        fault = say("transformers has no causal language model for {value}.", value=quote(family))
    elif tasks:
        fault = say("{value} does not predict the next token.", value=quote(tasks[0]))
    else:
        return
    scope = say("--traced counts decoder-only language models.")
    raise OutOfScope(together(fault, scope))


def size_of(config: Any, key: str) -> int | None:
    """None if the family has no such size, or if its layers differ in it."""
    try:
        size = getattr(config, key, None)
    except RuntimeError:  # transformers refuses to choose among the layers
        return None
    return size if type(size) is int else None


def _check_sizes(config: Any, stated: Mapping[str, Any]) -> list[str]:
    """Refuse a main size that no model could have, and name those that the file leaves out."""
    assumed = []
    for key in (*_MAIN_SIZES, "intermediate_size"):
        if (size := size_of(config, key)) is not None:
            spelling = config.attribute_map.get(key, key)
            if key in _MAIN_SIZES:  # a model whose every MLP is experts needs no intermediate_size
                whole(spelling, size)
            if key not in stated and spelling not in stated:
                assumed.append(f"{spelling}={size}")
    note = say("Not in the file, so chosen by transformers: {values}.", values=", ".join(assumed))
    return [note] if assumed else []


def _on_meta(auto: Any, config: Any) -> Any:
    """With the attention and the experts whose matmuls can be seen, and need no values."""
    with _refusing(), torch.device("meta"):
        model = auto.from_config(
            config,
            attn_implementation="eager",
            experts_implementation="batched_mm",
            dtype=torch.bfloat16,
            trust_remote_code=False,
        )
    return model.eval().requires_grad_(False)


def summary(error: Exception) -> str:
    """An error of transformers' as one short line, which may quote the user's file."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    text = "".join(c if c.isprintable() else "?" for c in text)
    return text.rstrip(".") if len(text) <= 240 else text[:240] + "…"


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # each family checks its configuration in its own way
        raise Refusal(
            say("transformers cannot build this model. {error}.", error=summary(error))
        ) from error
