"""Fill the decoder from a checkpoint, whose tensors have other names and layouts."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from t2l.errors import Refusal
from t2l.model.decoder import Decoder
from t2l.text.messages import say

# A module's name here, and its names in a GPT-2 and in a Llama-style checkpoint.
NAMES = {
    "embedding": ("wte", "embed_tokens"),
    "position_embedding": ("wpe", ""),
    "attention_norm": ("ln_1", "input_layernorm"),
    "attention.q": ("attn.c_attn", "self_attn.q_proj"),
    "attention.k": ("attn.c_attn", "self_attn.k_proj"),
    "attention.v": ("attn.c_attn", "self_attn.v_proj"),
    "attention.out": ("attn.c_proj", "self_attn.o_proj"),
    "mlp_norm": ("ln_2", "post_attention_layernorm"),
    "mlp.gate": ("", "mlp.gate_proj"),
    "mlp.up": ("mlp.c_fc", "mlp.up_proj"),
    "mlp.down": ("mlp.c_proj", "mlp.down_proj"),
    "final_norm": ("ln_f", "norm"),
    "lm_head": ("lm_head", "lm_head"),
}

# Older checkpoints also store constants, which the decoder computes for itself.
CONSTANTS = (".attn.bias", ".attn.masked_bias", ".inv_freq")


class Stored(NamedTuple):
    """One tensor of a checkpoint, and the parameters that it holds, one after another."""

    name: str
    parameters: list[nn.Parameter]
    transposed: bool  # GPT-2 stores a block's weights [in,out]; nn.Linear's are [out,in]


def _layout(model: Decoder) -> Iterator[Stored]:
    gpt2 = model.config["model_type"] == "gpt2"
    groups: dict[str, list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():  # lists a tied weight once
        module, _, kind = name.rpartition(".")
        prefix = ""
        if module.startswith("blocks."):
            _, layer, module = module.split(".", 2)
            prefix = f"{'h' if gpt2 else 'layers'}.{layer}."
        groups.setdefault(f"{prefix}{NAMES[module][not gpt2]}.{kind}", []).append(parameter)
    for name, parameters in groups.items():
        yield Stored(name, parameters, name.startswith("h.") and parameters[0].dim() == 2)


def gpt2_tensors(model: Decoder) -> dict[str, Tensor]:
    """The model's weights, as a GPT-2 checkpoint names them and lays them out."""
    tensors = {}
    for name, parameters, transposed in _layout(model):
        joined = torch.cat([parameter.detach() for parameter in parameters])
        tensors[name] = joined.T if transposed else joined
    return tensors


def read_tensors(files: Sequence[Path]) -> dict[str, Tensor]:
    """Every tensor in the files, less the prefix that some checkpoints give to their names."""
    tensors: dict[str, Tensor] = {}
    for file in files:
        try:
            tensors |= load_file(file)
        except (SafetensorError, OSError) as error:
            raise Refusal(
                say(
                    "{file} is not a whole safetensors file ({error}). Delete it and fetch it "
                    "again.",
                    file=file,
                    error=error,
                )
            ) from None
    return {re.sub(r"^(transformer|model)\.", "", name): t for name, t in tensors.items()}


def load_checkpoint(model: Decoder, files: Sequence[Path]) -> Decoder:
    """Give the weights to a decoder on the `meta` device, where no time went on random ones."""
    tensors = read_tensors(files)
    if model.lm_head.weight is model.embedding.weight:
        gpt2 = model.config["model_type"] == "gpt2"
        _keep_tied_once(tensors, f"{NAMES['embedding'][not gpt2]}.weight")
    for name, parameters, transposed in _layout(model):
        if name not in tensors:
            raise Refusal(
                say(
                    "The checkpoint has no tensor {name}, which its config.json calls for.",
                    name=name,
                )
            )
        tensor = tensors.pop(name)
        shape = [sum(map(len, parameters)), *parameters[0].shape[1:]][:: -1 if transposed else 1]
        if list(tensor.shape) != shape or not tensor.is_floating_point():
            raise Refusal(
                say(
                    "The checkpoint's {name} is {found} of {dtype}, "
                    "but its config.json calls for {shape} of floats.",
                    name=name,
                    found=list(tensor.shape),
                    dtype=tensor.dtype,
                    shape=shape,
                )
            )
        parts = (tensor.T if transposed else tensor).chunk(len(parameters))
        for parameter, part in zip(parameters, parts, strict=True):
            # A copy, so that the model outlives any change to the file.
            values = torch.empty(part.shape, dtype=torch.float32, device="cpu").copy_(part)
            torch.utils.swap_tensors(parameter, nn.Parameter(values))
    if unused := sorted(name for name in tensors if not name.endswith(CONSTANTS)):
        raise Refusal(
            say(
                "The checkpoint holds {name}, for which its config.json leaves no place "
                "({count} such tensors). The decoder would not compute the same model.",
                name=unused[0],
                count=len(unused),
            )
        )
    return model.eval()


def _keep_tied_once(tensors: dict[str, Tensor], table: str) -> None:
    """A tied weight is stored under the table's name, under the head's, or under both."""
    head = tensors.pop("lm_head.weight", None)
    if head is not None and not torch.equal(head, tensors.setdefault(table, head)):
        raise Refusal(
            say(
                "The config.json ties lm_head.weight to the embedding, but in the checkpoint the "
                "two differ. Set tie_word_embeddings to false."
            )
        )
