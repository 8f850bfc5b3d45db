"""What one GPU holds under tensor parallelism. `js/plans/serve_share.js` is its twin."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from t2l.errors import Refusal
from t2l.ledger.architecture import Architecture
from t2l.ledger.cache import cache_terms
from t2l.ledger.expressions import evaluate
from t2l.ledger.families import LIMITS
from t2l.ledger.plans.serve_rules import RULES
from t2l.ledger.plans.stored import Checkpoint, Stored
from t2l.text.messages import say, together


def _fault(model: Architecture, tp: int) -> str:
    for group in model.groups:
        scope = {**group.sizes, "tp": tp}
        for rule, message in RULES["splits"]:
            if evaluate(rule, scope):
                return say(message, **scope)
    return ""


def possible_splits(model: Architecture) -> list[int]:
    Nh, counts = model.sizes["Nh"], range(1, RULES["most_gpus"] + 1)
    return [tp for tp in counts if Nh % tp == 0 and not _fault(model, tp)]


def check_split(model: Architecture, tp: int) -> None:
    if fault := _fault(model, tp):
        cure = say("Choose tp from {known}.", known=", ".join(map(str, possible_splits(model))))
        raise Refusal(together(fault, cure))


def _cut(width: int, heads: int, tp: int) -> int:
    """One GPU's part of an axis. A head is never cut: with too few, each GPU gets a copy of one."""
    return width // heads * -(-heads // tp) if heads else -(-width // tp)


def _sides(part: Stored, tp: int) -> tuple[int, int]:
    t = part.tensor
    i = _cut(t.n_in, t.heads, tp) if t.split == "in" else t.n_in
    return i, _cut(t.n_out, t.heads, tp) if t.split == "out" else t.n_out


@dataclass(frozen=True)
class Weights:
    """One GPU's weights. FLOPs are for one token, by the format of their arithmetic."""

    bytes: int
    always_read: int  # at every step: all but the experts, and the tables that are only looked up
    experts: int
    layer_flops: Counter[str]
    head_flops: Counter[str]
    cut_blocks: bool


def _weights_share(model: Architecture, checkpoint: Checkpoint, tp: int) -> Weights:
    held: Counter[str] = Counter()
    layer_flops: Counter[str] = Counter()
    head_flops: Counter[str] = Counter()
    cut_blocks = False
    for part in checkpoint.parts:
        tensor, (i, o) = part.tensor, _sides(part, tp)
        is_head = tensor.role == ("token_embedding" if model.sizes["tied"] else "lm_head")
        is_table = tensor.kind == "table" and not is_head
        is_expert = tensor.experts > 1
        held["tables" if is_table else "experts" if is_expert else "rest"] += part.bytes(i, o)
        if tensor.kind in ("linear", "router", "expert", "table") and not is_table:
            used = part.count // tensor.experts * (model.sizes["K"] if is_expert else 1)
            arithmetic = (part.format and part.format.arithmetic) or "bf16"
            (head_flops if is_head else layer_flops)[arithmetic] += 2 * i * o * used
        if part.format and tensor.split == "in" and tp > 1:
            block = part.format.keys["columns"] or part.format.keys["group_size"]
            cut_blocks |= block > 0 and i % block > 0
    return Weights(held.total(), held["rest"], held["experts"], layer_flops, head_flops, cut_blocks)


@dataclass(frozen=True)
class Cached:
    """One kind of thing that one GPU caches for a sequence: `bytes` for each token, or in all."""

    name: str
    dtype: str
    bytes: int
    grows: bool
    window: int

    def held(self, S: int) -> int:
        return self.bytes * (min(S, self.window or S) if self.grows else 1)


def _cache_share(model: Architecture, kv_dtype: str, tp: int) -> list[Cached]:
    found = []
    for term in cache_terms(model):
        # Servers quantise the cache of attention, and keep a recurrent layer's in 16 bits or more.
        dtype = term.dtype or (kv_dtype if term.grows else "bf16")
        width = _cut(term.width, term.heads, tp) if term.heads else term.width
        size = term.count * width * RULES["kv_dtypes"][dtype]
        found.append(Cached(term.name, dtype, size, term.grows, term.window))
    return found


@dataclass(frozen=True)
class Server:
    """A checkpoint on tp GPUs. `stored_bytes` is what its files hold, or else what is counted."""

    model: Architecture
    checkpoint: Checkpoint
    stored_bytes: int
    kv_dtype: str
    tp: int
    S: int

    @cached_property
    def weights(self) -> Weights:
        return _weights_share(self.model, self.checkpoint, self.tp)

    @cached_property
    def cache(self) -> list[Cached]:
        return _cache_share(self.model, self.kv_dtype, self.tp)

    @cached_property
    def weights_bytes(self) -> int:
        return self.weights.bytes * self.stored_bytes // self.checkpoint.bytes

    @property
    def sequence_bytes(self) -> int:
        return sum(part.held(self.S) for part in self.cache)

    def room(self, memory: int) -> int:
        """How many sequences fit beside the weights."""
        return min(LIMITS["size"], max(0, memory - self.weights_bytes) // self.sequence_bytes)
