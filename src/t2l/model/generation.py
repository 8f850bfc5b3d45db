"""From logits back to tokens: the best candidates for one step, and many steps in a row."""

from typing import NamedTuple

import torch
from torch import Tensor

from t2l.errors import Refusal
from t2l.model.decoder import Decoder
from t2l.model.inputs import check_ids, check_mask, has_values
from t2l.model.tokenizer import Tokenizer
from t2l.text.messages import say


class Candidate(NamedTuple):
    id: int
    token: str
    probability: float


def next_tokens(logits: Tensor, tokenizer: Tokenizer, k: int = 5) -> list[Candidate]:
    """The k likeliest tokens, best first, from one position's logits [V]."""
    if logits.dim() != 1:
        raise Refusal(
            say(
                "Give one position's logits [V], not {shape}: logits[0, -1].",
                shape=list(logits.shape),
            )
        )
    best = logits.float().softmax(dim=-1).topk(min(k, len(logits)))
    pairs = zip(best.indices.tolist(), best.values.tolist(), strict=True)
    return [Candidate(i, tokenizer.label(i), probability) for i, probability in pairs]


def choose(logits: Tensor, temperature: float, generator: torch.Generator | None = None) -> Tensor:
    """One ID for each row, [B,V] -> [B,1]: the best at temperature 0, otherwise a random draw."""
    if temperature == 0:
        return logits.argmax(dim=-1, keepdim=True)
    gaps = logits.double() - logits.amax(dim=-1, keepdim=True)  # at most 0, so nothing overflows
    probabilities = (gaps / temperature).softmax(dim=-1)
    if generator is not None:  # a CPU generator makes the same draws for a model on any device
        probabilities = probabilities.to(generator.device)
    return torch.multinomial(probabilities, 1, generator=generator).to(logits.device)


@torch.no_grad()
def generate(
    model: Decoder,
    ids: Tensor,
    n_tokens: int,
    temperature: float = 0.0,
    mask: Tensor | None = None,
    use_cache: bool = True,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Continue each row by n_tokens: [B,S] -> [B,S+n_tokens]. Pad a batch on the left."""
    _check_request(model, ids, n_tokens, temperature, mask)
    cache = model.new_cache() if use_cache else None
    for _ in range(n_tokens):
        unseen = ids[:, cache[0].length :] if cache else ids
        logits = model(unseen, mask, cache=cache, last_only=True)  # [B,1,V]
        ids = torch.cat([ids, choose(logits[:, 0], temperature, generator)], dim=1)
        if mask is not None:
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)
    return ids


def _check_request(
    model: Decoder, ids: Tensor, n_tokens: int, temperature: float, mask: Tensor | None
) -> None:
    """Refuse at the start, rather than after minutes of work."""
    check_ids(ids, model.sizes.V)
    if n_tokens < 0 or not temperature >= 0:
        raise Refusal(
            say(
                "n_tokens={count} and temperature={temperature} must both be 0 or more.",
                count=n_tokens,
                temperature=temperature,
            )
        )
    longest, limit = ids.shape[1], model.sizes.max_positions
    if mask is not None:
        check_mask(mask, *ids.shape)
        if has_values(mask):
            if not mask[:, -1].all():
                raise Refusal(
                    say("A row of the batch ends in padding. To generate, pad on the left.")
                )
            longest = int(mask.sum(dim=1).max())
    if longest + n_tokens - 1 > limit:  # the last new token is never fed back
        raise Refusal(
            say(
                "{count} tokens and {more} more do not fit the model's {limit} positions. "
                "Shorten the text or ask for fewer.",
                count=longest,
                more=n_tokens,
                limit=limit,
            )
        )
