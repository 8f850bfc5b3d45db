"""Load a model or a tokenizer by name: a Hub name, a folder, or "tiny"."""

from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from t2l import hub
from t2l.errors import Refusal
from t2l.json_files import read_object
from t2l.model.tokenizer import Tokenizer
from t2l.text.messages import say

if TYPE_CHECKING:
    from t2l.model.decoder import Decoder

Name = str | PathLike[str]

WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"


def load_tokenizer(name: Name) -> Tokenizer:
    """The model's tokenizer. Fetches no weights and imports no torch.

    >>> tokenizer = t2l.load_tokenizer("tiny")
    >>> tokenizer.decode(tokenizer.encode("for x in 我"))
    'for x in 我'
    """
    return Tokenizer(fspath(name), hub.find(fspath(name), "tokenizer.json"))


def load_model(name: Name) -> "Decoder":
    """The book's decoder with the model's weights: in eval mode, in fp32, on the CPU.

    `name` is a name on the Hugging Face Hub, a folder, or "tiny".

    >>> t2l.load_model("tiny")(torch.tensor([[5, 7, 9]])).shape
    torch.Size([1, 3, 1024])
    """
    model = load_outline(name)  # refuses what cannot run before gigabytes are downloaded

    from t2l.model.checkpoints import load_checkpoint

    return load_checkpoint(model, _weight_files(fspath(name)))


def load_outline(name: Name) -> "Decoder":
    """The decoder on the `meta` device: every shape, and no weights. Fetches only config.json."""
    config = read_object(hub.find(fspath(name), "config.json"))

    import torch

    from t2l.model.decoder import Decoder

    with torch.device("meta"):
        return Decoder(config).eval()


def fetch(name: Name) -> Path:
    """Download whatever the model still lacks, and return the folder of its files."""
    config = hub.find(fspath(name), "config.json")
    hub.find(fspath(name), "tokenizer.json")
    _weight_files(fspath(name))
    return config.parent


def _weight_files(name: str) -> list[Path]:
    """The one file of weights, or the shards that an index lists."""
    if hub.cached(name, WEIGHTS) or not hub.cached(name, INDEX):
        try:
            return [hub.find(name, WEIGHTS)]
        except hub.MissingFile:
            pass
    try:
        index = hub.find(name, INDEX)
    except hub.MissingFile:
        raise Refusal(
            say(
                "{name} has neither {weights} nor {index}. Only safetensors are read, since a .bin "
                "file can run code; transformers' save_pretrained converts one.",
                name=name,
                weights=WEIGHTS,
                index=INDEX,
            )
        ) from None
    shards = read_object(index).get("weight_map")
    if not isinstance(shards, dict) or any(Path(str(s)).name != s for s in shards.values()):
        raise Refusal(
            say("{file} needs a weight_map that names files in its own folder.", file=index)
        )
    return [hub.find(name, shard) for shard in sorted(set(shards.values()))]
