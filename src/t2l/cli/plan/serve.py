"""How many sequences fit when a model is served, and the bounds on its speed."""

import argparse
from typing import Any

from t2l.cli.counts import count
from t2l.text.messages import say

DEVICE = ("gpu", "memory", "bandwidth", "flops")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-B", type=count, default=1, metavar="n", help=say("sequences at once (default: 1)")
    )
    parser.add_argument(
        "-S", type=count, metavar="n", help=say("tokens of a prompt and its answer (default: 1024)")
    )
    parser.add_argument(
        "--tp",
        type=count,
        default=1,
        metavar="n",
        help=say("GPUs that share the model (default: 1)"),
    )
    parser.add_argument(
        "--weights",
        metavar="FORMAT",
        help=say(
            "bf16, fp16, fp32, fp8, int8, int4, awq, gptq, mxfp4, nvfp4, bnb-int8, bnb-4bit or "
            "nf4 (default: as the checkpoint is stored)"
        ),
    )
    parser.add_argument(
        "--kv-dtype", metavar="DTYPE", help=say("bf16, fp16, fp32, fp8 or int8 (default: 16 bits)")
    )


def plan(args: argparse.Namespace, **device: Any) -> Any:
    from t2l.ledger.plans.serve import plan_serve

    formats = {"weights": args.weights, "kv_dtype": args.kv_dtype}
    return plan_serve(args.model, args.B, args.S, tp=args.tp, **formats, **device)
