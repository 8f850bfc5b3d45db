"""A pretrained tokenizer, and a way to show each of its tokens. Needs no torch."""

import re
from collections.abc import Iterable
from itertools import groupby, takewhile
from pathlib import Path
from typing import SupportsIndex

import tokenizers

from t2l import hub
from t2l.errors import Refusal
from t2l.json_files import read_object
from t2l.model.bpe import BYTE_ORDER, END_OF_TEXT, VISIBLE_BYTES, Merges
from t2l.text.messages import say

# Byte-level tokenizer files spell each byte as one visible character: a space is "Ġ".
ALPHABET = {
    byte: chr(byte if byte in VISIBLE_BYTES else 256 + i - len(VISIBLE_BYTES))
    for i, byte in enumerate(BYTE_ORDER)
}
_BYTES = {character: byte for byte, character in ALPHABET.items()}

# The site's figures are checked against these merges, so they must never change under us.
PINNED_REVISIONS = {"openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e"}

_ENDINGS = (END_OF_TEXT, "<|end_of_text|>", "</s>", "[SEP]")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")  # what the error handler "surrogateescape" leaves


def _unspell(token: str) -> bytes:
    return b"".join(bytes([_BYTES[c]]) if c in _BYTES else c.encode("utf-8") for c in token)


def _as_text(data: bytes) -> str:
    """Decode UTF-8, showing bytes that make no whole character as `<f0 9f 98>`."""
    return _STRAY_BYTES.sub(
        lambda run: f"<{run[0].encode('utf-8', 'surrogateescape').hex(' ')}>",
        data.decode("utf-8", "surrogateescape"),
    )


def printable(data: bytes) -> str:
    """A token's bytes as text that is safe to show: nothing is invisible or moves the cursor."""
    text = _as_text(data).replace("\ufffd", "<ef bf bd>")
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class Tokenizer:
    """Text to IDs and back, as a `tokenizer.json` defines it."""

    def __init__(self, name: str, file: Path) -> None:
        try:
            self._backend = tokenizers.Tokenizer.from_str(file.read_text(encoding="utf-8-sig"))
        except Exception as error:  # tokenizers raises nothing narrower
            raise Refusal(
                say(
                    "{file} is not a tokenizer file that can be read: {error}.",
                    file=file,
                    error=error,
                )
            ) from None
        self._backend.no_truncation()
        self._backend.no_padding()
        self._added = self._backend.get_added_tokens_decoder()
        self._byte_level = isinstance(self._backend.decoder, tokenizers.decoders.ByteLevel)
        self.name = name
        self.vocab_size: int = self._backend.get_vocab_size()
        self.special_tokens = {t.content: i for i, t in sorted(self._added.items()) if t.special}
        endings = (self.special_tokens[text] for text in _ENDINGS if text in self.special_tokens)
        self.end_of_text: int | None = next(endings, None)

    def __repr__(self) -> str:
        return f"Tokenizer({self.name!r}, vocab_size={self.vocab_size})"

    def encode(self, text: str) -> list[int]:
        """The text's own tokens: no start or end marker is added."""
        if not isinstance(text, str):
            raise Refusal(say("encode takes one str, not a {type}.", type=type(text).__name__))
        try:
            text.encode("utf-8")
        except UnicodeEncodeError as error:
            raise Refusal(
                say(
                    "Character {place} of the text, {character}, is not valid "
                    "Unicode. Was the text read in the wrong encoding?",
                    place=error.start,
                    character=ascii(text[error.start]),
                )
            ) from None
        return self._backend.encode(text, add_special_tokens=False).ids

    def markers(self) -> tuple[list[int], list[int]]:
        """The IDs that the file puts before a model's text, and those that it puts after it."""
        marked = self._backend.encode("a", add_special_tokens=True)
        added = [i for i, text in zip(marked.ids, marked.sequence_ids, strict=True) if text is None]
        starts = len(list(takewhile(lambda text: text is None, marked.sequence_ids)))
        return added[:starts], added[starts:]

    def decode(self, ids: Iterable[SupportsIndex]) -> str:
        """The text. A spare ID, or part of a character, appears as its label."""
        pieces = []
        for spare, run in groupby(_integers(ids), key=lambda i: self._token(i) is None):
            if spare:
                pieces += self.labels(run)
            elif self._byte_level:
                pieces.append(_as_text(b"".join(map(self.token_bytes, run))))
            else:
                pieces.append(self._backend.decode(list(run), skip_special_tokens=False))
        return "".join(pieces)

    def token_bytes(self, id: SupportsIndex) -> bytes:
        """What the token stands for. Empty for a spare row of a table padded past the tokenizer."""
        [i] = _integers([id])
        token = self._token(i) or ""
        if i in self._added:
            return token.encode("utf-8")
        if self._byte_level:
            return _unspell(token)
        if byte := re.fullmatch("<0x([0-9A-F]{2})>", token):  # SentencePiece's fallback to bytes
            return bytes.fromhex(byte[1])
        return token.replace("▁", " ").encode("utf-8")

    def label(self, id: SupportsIndex) -> str:
        """The token for a table or a figure: " cup", "\\n", "<f0 9f 98>" or "<spare 50300>"."""
        [i] = _integers([id])
        return f"<spare {i}>" if self._token(i) is None else printable(self.token_bytes(i))

    def labels(self, ids: Iterable[SupportsIndex]) -> list[str]:
        return [self.label(i) for i in _integers(ids)]

    def _token(self, id: int) -> str | None:
        if not 0 <= id < 2**32:
            raise Refusal(
                say(
                    "ID {id} is outside the vocabulary, 0 to {last}.",
                    id=id,
                    last=self.vocab_size - 1,
                )
            )
        return self._backend.id_to_token(id)


def _integers(ids: Iterable[SupportsIndex]) -> list[int]:
    try:
        return [i.__index__() for i in ids]
    except (TypeError, AttributeError):
        raise Refusal(
            say("IDs must be one flat sequence of integers. Of [B,S], take a row.")
        ) from None


def load_merges(name: str) -> Merges:
    """A byte-level BPE tokenizer's merges, in the order in which they were learned."""
    saved = read_object(hub.find(name, "tokenizer.json", PINNED_REVISIONS.get(name)))
    model, decoder = saved.get("model") or {}, saved.get("decoder") or {}
    if "merges" not in model or decoder.get("type") != "ByteLevel":
        raise Refusal(
            say(
                "{name} is not a byte-level BPE tokenizer, so it has no merges of bytes.", name=name
            )
        )
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    return [(_unspell(left), _unspell(right)) for left, right in pairs]
