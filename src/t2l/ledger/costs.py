"""What a model costs at a given B and S. `js/costs.js` is its twin."""

from dataclasses import asdict, dataclass
from typing import Any

from t2l.errors import Refusal
from t2l.ledger import report
from t2l.ledger.architecture import Architecture, architecture
from t2l.ledger.cache import cache_rates, cache_terms
from t2l.ledger.checks import whole
from t2l.ledger.expressions import evaluate, parse
from t2l.ledger.fit import fit
from t2l.ledger.plans.stored import as_published
from t2l.ledger.records import Counts, Row, Stage, rows_of
from t2l.ledger.rows import BYTES, OPTIONS, STAGES, derive
from t2l.ledger.wording import Filled, said
from t2l.text.messages import say, to_say, together
from t2l.text.richtext import Rich
from t2l.text.units import DTYPES, dtype_name, parse_bytes

DEFAULT_S = 1024
TOTALS = (
    *("parameters", "active_parameters", "forward_flops", "training_flops"),
    *("weights_bytes", "logits_bytes", "scores_bytes", "kv_cache_bytes"),
)

_NOTES = {
    "quantised and expanded": to_say(
        "The checkpoint is quantised. Weights are counted at the chosen dtype, not at their stored "
        "size."
    ),
    "quantised and sized and not expanded": to_say(
        "The checkpoint is quantised. Its stored size is what has to fit in memory."
    ),
    "quantised and not sized and not expanded": to_say(
        "The checkpoint is quantised in a way that the ledger cannot size, so the weights are "
        "counted at the chosen dtype. `t2l plan serve` names the cause."
    ),
    "decode": to_say("Decode: one new token per sequence, and S tokens in all with it."),
    "decode and latent": to_say(
        "Decoding expands the whole latent cache at every step, as transformers does. "
        "Folding that matrix into the queries and the output avoids the work."
    ),
    "Kt and not masked and S > Kt": to_say(
        "An indexer lets each query read only {Kt} keys. All S are counted, since transformers "
        "scores them all and masks the rest."
    ),
    "Lr and not decode": to_say(
        "Recurrent layers are counted as transformers runs them, in whole chunks of {C} tokens."
    ),
    "Lr": to_say("The KV cache includes the recurrent layers' state, which does not grow with S."),
    "runs_all_experts and Le and K < E": to_say(
        "FLOPs count only the experts that a token is sent to. "
        "For this family, transformers runs all {E} on every token."
    ),
    "last_only and not decode": to_say("Logits are counted at the last position only."),
    "masked": to_say("Attention FLOPs count only the pairs that the causal mask lets through."),
    "fused": to_say("Attention is fused, so the scores are never stored."),
    "not P and S > context": to_say(
        "S is past the {context} positions that the configuration declares."
    ),
}
NOTES: list[list[Any]] = [[parse(rule), note] for rule, note in _NOTES.items()]


@dataclass(frozen=True, repr=False)
class Cost(Counts):
    """The ledger of one forward pass. Every number is an exact integer."""

    def __contains__(self, name: str) -> bool:
        return any(row.name == name for row in self.rows)

    def __getitem__(self, name: str) -> Row:
        for row in self.rows:
            if row.name == name:
                return row
        names = ", ".join(row.name for row in self.rows)
        raise Refusal(
            say(
                "{model} has no row {name}. Its rows are {names}.",
                model=said(self.architecture.title),
                name=repr(name),
                names=names,
            )
        )

    def table(self, *names: str) -> Rich:
        """A table of the named rows and stages; of all rows, if none is named."""
        groups = (self.stages[name].rows if name in STAGES else [self[name]] for name in names)
        return report.row_table(self, [row for group in groups for row in group] or self.rows)

    def to_dict(self) -> dict[str, Any]:
        """The result as `t2l cost --json` prints it."""
        return {
            "model": self.architecture.title,
            "family": self.architecture.family,
            "sizes": {axis: self.sizes[axis] for axis in report.axes_of(self)},
            "dtype": self.dtype,
            "options": {option: bool(self.sizes[option]) for option in OPTIONS},
            **{total: getattr(self, total) for total in TOTALS},
            "stored_bytes": self.stored_bytes,
            "fit": asdict(self.fit) if self.fit else None,
            "notes": list(self.notes),
            "rows": [row.to_dict() for row in self.rows],
        }

    def __repr__(self) -> str:
        return report.whole_report(self).text

    def _repr_html_(self) -> str:
        return report.whole_report(self)._repr_html_()


def _stored(model: Architecture) -> int | None:
    try:
        return as_published(model, model.quantization).bytes if model.quantization else None
    except Refusal:
        return None


def cost(
    model: Any,
    B: int = 1,
    S: int | None = None,
    dtype: Any = None,
    *,
    last_only: bool = False,
    causal: bool = False,
    decode: bool = False,
    fused: bool = False,
    memory: int | str | None = None,
    expanded: bool | None = None,
) -> Cost:
    """Shapes, parameters, FLOPs and bytes of one forward pass over B sequences of S tokens.

    `model` is a preset's name, a configuration, a config.json, a folder, a hub name, or a model
    with a `.config`. S is 1024 unless given, or the length of a shorter position table.

    FLOPs are 2·m·n·k per matmul, with all S×S scores and logits at every position, as PyTorch's
    `FlopCounterMode` counts them. Each saving is an option:

    - `last_only`: logits at the last position only.
    - `causal`: only the query-key pairs that the causal mask and any sliding window let through.
    - `decode`: one new token per sequence, which makes S with those in the KV cache.
    - `fused`: the attention scores are never stored.

    With `memory` (bytes, or text such as "80GiB"), `.fit` holds the largest B and S that fit.
    The weights of a quantised checkpoint then count at their `stored_bytes`, or in `dtype` if
    they are `expanded`, as they are by default when a `dtype` is given. Without one it is bf16.

    >>> t2l.cost("gpt2").parameters
    124439808
    >>> t2l.cost("llama-3.1-8b", B=8, S=8192)["lm_head"].result.sizes
    (8, 8192, 128256)
    """
    expanded = dtype is not None if expanded is None else expanded
    found, dtype = architecture(model), dtype_name("bf16" if dtype is None else dtype)
    P = found.sizes["P"]
    B, S = whole("B", B), whole("S", min(DEFAULT_S, P or DEFAULT_S) if S is None else S)
    if P and S > P:
        past = say(
            "S={S} is past the position table of {model}, which holds {P} positions.",
            S=S,
            model=said(found.title),
            P=P,
        )
        cure = say("Use S={P} or less.", P=P)
        raise Refusal(together(past, cure))
    options = dict(
        zip(OPTIONS, (int(bool(o)) for o in (last_only, causal, decode, fused)), strict=True)
    )
    settings = {**options, "B": B, "S": S, "b": DTYPES[dtype]}
    sizes = derive({**found.sizes, **settings, **cache_rates(cache_terms(found), dtype)})
    rows = rows_of(sizes, [derive({**group.sizes, **settings}) for group in found.groups])
    parameters = sum(row.parameters for row in rows)
    weights_bytes = parameters * sizes["b"]
    stored = _stored(found)
    scope = {**sizes, "quantised": bool(found.quantization), "sized": stored is not None}
    scope["expanded"] = bool(expanded)
    held = weights_bytes if expanded or stored is None else stored
    notes = [Filled.of(note, **sizes) for rule, note in NOTES if evaluate(rule, scope)]
    return Cost(
        architecture=found,
        sizes=sizes,
        dtype=dtype,
        rows=rows,
        stages={name: Stage.of(tuple(r for r in rows if r.stage == name)) for name in STAGES},
        notes=(*found.notes, *notes),
        fit=None if memory is None else fit(sizes, held, parse_bytes(memory)),
        parameters=parameters,
        active_parameters=sum(row.active_parameters for row in rows),
        forward_flops=sum(row.flops for row in rows),
        training_flops=sum(row.training_flops for row in rows),
        weights_bytes=weights_bytes,
        stored_bytes=stored,
        **{name: evaluate(rule, sizes) for name, rule in BYTES.items()},
    )
