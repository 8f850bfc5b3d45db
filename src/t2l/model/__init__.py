"""The decoder, its tokenizer, checkpoints and generation: plain torch, written to be read."""

from t2l.imports import on_first_use

_HOMES = {
    "Decoder": "decoder",
    "bpe": "bpe",
    "documentation": "corpus",
    "fetch": "loading",
    "generation": "generation",
    "load_merges": "tokenizer",
    "next_tokens": "generation",
    "positions_from_mask": "decoder",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
