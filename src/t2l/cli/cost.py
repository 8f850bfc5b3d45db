"""Count a model's parameters, FLOPs and bytes from its configuration."""

import argparse
import json
import os
from importlib.util import find_spec
from typing import Any

from t2l.cli.counts import SPELLINGS, count
from t2l.errors import Refusal
from t2l.ledger.presets import PRESETS
from t2l.text.messages import listed, say, to_say, together

_SAVINGS = {
    "--last-only": to_say("logits at the last position only, as in generation"),
    "--causal": to_say("count only the attention pairs that the causal mask lets through"),
    "--decode": to_say("one new token per sequence, which makes S with those in the KV cache"),
    "--fused": to_say("fused attention, which never stores the scores"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = together(
        say("Presets: {names}.", names=listed(["tiny", *PRESETS])), say(SPELLINGS)
    )
    parser.add_argument(
        "model", metavar="MODEL", help=say("a preset, config.json, folder or hub name")
    )
    parser.add_argument(
        "-B", type=count, default=1, metavar="n", help=say("sequences (default: 1)")
    )
    parser.add_argument(
        "-S", type=count, metavar="n", help=say("tokens per sequence (default: 1024)")
    )
    parser.add_argument(
        "--dtype",
        help=say("bf16, fp16, fp32, fp64 or fp8 (default: bf16, with quantised weights as stored)"),
    )
    parser.add_argument(
        "--memory", metavar="SIZE", help=say("find the largest B and S that fit in, say, 80GiB")
    )
    for flag, meaning in _SAVINGS.items():
        parser.add_argument(flag, action="store_true", help=say(meaning))
    parser.add_argument(
        "--traced",
        action="store_true",
        help=say("for any other family: run transformers' model with no weights, and count that"),
    )
    parser.add_argument("--json", action="store_true", help=say("print exact integers as JSON"))


def run(args: argparse.Namespace) -> None:
    from t2l.ledger.costs import OPTIONS, cost
    from t2l.ledger.plans.formats import FORMATS
    from t2l.text.units import DTYPES

    savings = {option: getattr(args, option) for option in OPTIONS}
    dtype = "bf16" if args.dtype is None else args.dtype
    if dtype.lower() in FORMATS["format"].keys() - DTYPES.keys():
        raise Refusal(
            say(
                "{format} is a format for weights alone. "
                "Use `t2l plan serve MODEL --weights {format}`.",
                format=dtype,
            )
        )
    if args.traced:
        result = _traced(args, dtype, savings)
    else:
        result = cost(args.model, args.B, args.S, args.dtype, memory=args.memory, **savings)
    print(json.dumps(result.to_dict(), indent=2) if args.json else result)


def _traced(args: argparse.Namespace, dtype: str, savings: dict[str, bool]) -> Any:
    """What can be refused without torch is refused before the wait for it."""
    from t2l.ledger.sources import find

    if savings.pop("causal"):
        raise Refusal(
            say("--traced counts the matmuls that run, masked pairs too. Leave out --causal.")
        )
    if args.memory is not None:
        raise Refusal(
            say("--traced counts one B and S, and cannot find the largest. Leave out --memory.")
        )
    found = find(args.model)
    if not find_spec("transformers"):
        raise Refusal(say("--traced needs transformers. Install it: pip install transformers"))
    os.environ["USE_HUB_KERNELS"] = "NO"  # or some families fetch a GPU kernel as they are built

    from t2l.measure.traced.counting import traced_cost

    return traced_cost(found, args.B, args.S, dtype, **savings)
