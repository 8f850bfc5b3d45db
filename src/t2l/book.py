"""What every chapter starts from: the sentence, the toy, the device and the model."""

import os
from pathlib import Path

import torch

from t2l.devices import choose, free_bytes
from t2l.errors import Refusal, Unavailable
from t2l.model.decoder import Decoder
from t2l.model.loading import load_model, load_tokenizer
from t2l.model.tokenizer import Tokenizer
from t2l.text.messages import say
from t2l.text.wrapping import wrapped

__all__ = [
    "SENTENCE",
    "TOY_IDS",
    "TOY_TABLE",
    "TOY_WORDS",
    "UNSEEN",
    "can_check",
    "device",
    "encode",
    "free_bytes",
    "is_gpt2",
    "load",
]

_OWN_SENTENCE = "The barista handed me a cup of"  # the one that the prose describes
SENTENCE = os.environ.get("T2L_TEXT") or _OWN_SENTENCE
_GPT2 = "openai-community/gpt2"
UNSEEN = Path(__file__).parent / "model" / "unseen"  # the folder of the first capstone's model

# The toy: B=2 sequences of S=3 tokens, and a vocabulary of V=10 words with H=4 features each.
# The numbers are made up. Loosely, the features say: a thing, a drink, a person, a link or verb.
_TOY = {
    "the": [-1.0, 0.0, 0.0, 0.0],
    "barista": [1.0, 0.0, 2.0, 0.0],
    "handed": [-1.0, 0.0, 1.0, 2.0],
    "me": [0.0, 0.0, 2.0, -1.0],
    "a": [-1.0, 0.0, 0.0, -1.0],
    "cup": [2.0, 1.0, 0.0, 0.0],
    "of": [-1.0, 1.0, 0.0, 2.0],
    "coffee": [1.0, 3.0, 0.0, 0.0],
    "tea": [1.0, 2.0, 0.0, 0.0],
    ".": [-1.0, 0.0, -1.0, 1.0],
}
TOY_WORDS = list(_TOY)
TOY_TABLE = list(_TOY.values())  # [V,H]
TOY_IDS = [[0, 1, 2], [4, 5, 6]]  # [B,S]: "the barista handed", "a cup of"


def device() -> torch.device:
    """The device that `T2L_DEVICE` names; without it, a CUDA GPU that works, else the CPU."""
    return choose(os.environ.get("T2L_DEVICE") or None)


def load() -> tuple[Decoder, Tokenizer]:
    """The model that `T2L_MODEL` names, frozen and on the device, with its tokenizer.

    Without `T2L_MODEL` it is GPT-2, or `tiny` where GPT-2 cannot be downloaded.
    """
    chosen = os.environ.get("T2L_MODEL")
    name = chosen or _GPT2
    try:
        model, tokenizer = load_model(name), load_tokenizer(name)
    except Unavailable:
        if chosen:
            raise
        notice = say(
            "GPT-2 could not be downloaded, so this chapter runs on `tiny`, the book's own small "
            "model. Every step works alike, but its sizes and guesses differ from the text's."
        )
        print(wrapped(notice, 85))
        model, tokenizer = load_model("tiny"), load_tokenizer("tiny")
    return model.requires_grad_(False).to(device()), tokenizer


def encode(
    sentence: str, model: Decoder, tokenizer: Tokenizer, *, two: bool = False, spare: int = 0
) -> torch.Tensor:
    """The sentence's IDs, [1,S], on the model's device. If they had to change, a line says how.

    With `two`, a single token gets a full stop after it, so that there is a token to predict.
    A text is cut where the model's positions end, less `spare` of them for tokens still to come.

    >>> t2l.book.encode("a", t2l.load_model("tiny"), t2l.load_tokenizer("tiny"), two=True).shape
    The sentence is one token, and this step needs two, so a full stop is added.
    torch.Size([1, 2])
    """
    ids = tokenizer.encode(sentence)
    if not ids:
        raise Refusal(say("The sentence is empty. Put some text between its quotes."))
    if two and len(ids) == 1:
        print(say("The sentence is one token, and this step needs two, so a full stop is added."))
        ids += tokenizer.encode(".")
    most = model.sizes.max_positions - spare
    if len(ids) > most:
        print(
            say(
                "The sentence is {length} tokens. This model has room for the first {most}.",
                length=f"{len(ids):,}",
                most=f"{most:,}",
            )
        )
    return torch.tensor([ids[:most]], device=model.embedding.weight.device)


def is_gpt2(tokenizer: Tokenizer) -> bool:
    """Whether `load` gave GPT-2, for the asserts that hold of that model alone."""
    return tokenizer.name == _GPT2


def can_check(claim: str, tokenizer: Tokenizer | None = None, sentence: str | None = None) -> bool:
    """Whether a claim of the prose applies to this run. If it does not, a line says so.

    Pass `tokenizer` for a claim that holds of GPT-2 alone, and `sentence` for one that holds of
    the book's own sentence alone.

    >>> t2l.book.can_check("the next word is coffee", sentence="Hello")
    Not checked, since it is about the book's own sentence: the next word is coffee.
    False
    """
    if sentence is not None and sentence != _OWN_SENTENCE:
        print(say("Not checked, since it is about the book's own sentence: {claim}.", claim=claim))
        return False
    if tokenizer is not None and not is_gpt2(tokenizer):
        print(say("Not checked, since it is about GPT-2: {claim}.", claim=claim))
        return False
    return True
