"""Whether training a model fits in memory, what would make it fit, and how long it takes."""

import argparse
from typing import Any

from t2l.cli.counts import count
from t2l.text.messages import say, to_say

DEVICE = ("gpu", "memory", "flops")
_SWITCHES = {
    "--mixed": to_say(
        "keep weights, gradients and optimiser state in fp32, and compute in --dtype"
    ),
    "--checkpointing": to_say("save only each layer's input, and run the layer again"),
    "--chunked-loss": to_say("never store the logits, with t2l.causal_lm_loss"),
    "--padded": to_say("the batch is padded or packed, so attention gets a mask"),
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--lora": {
        "type": count,
        "metavar": "RANK",
        "help": to_say("train LoRA adapters of this rank"),
    },
    "--lora-targets": {
        "default": "all",
        "metavar": "NAME",
        "help": to_say(
            "all linear layers (default), or qv: queries and values, as PEFT's default is"
        ),
    },
    "--gpus": {"type": count, "default": 1, "metavar": "n", "help": to_say("data-parallel GPUs")},
    "--zero": {
        "type": int,
        "default": 0,
        "metavar": "STAGE",
        "help": to_say("divide among the GPUs: 1 optimiser state, 2 gradients too, 3 weights too"),
    },
    "--tokens": {
        "type": count,
        "metavar": "n",
        "help": to_say("give the time for, say, 15T tokens"),
    },
    "--mfu": {
        "metavar": "SHARE",
        "help": to_say("the share of the GPU's speed in use (default: 40%)"),
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-B", type=count, default=1, metavar="n", help=say("sequences on each GPU (default: 1)")
    )
    parser.add_argument(
        "-S", type=count, metavar="n", help=say("tokens per sequence (default: 1024)")
    )
    parser.add_argument("--dtype", default="bf16", help=say("bf16 (default), fp16 or fp32"))
    for flag, meaning in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=say(meaning))
    for flag, details in _OPTIONS.items():
        settings: dict[str, Any] = details | {"help": say(details["help"])}
        parser.add_argument(flag, **settings)


def plan(args: argparse.Namespace, **device: Any) -> Any:
    from t2l.ledger.plans.train import plan_train

    names = (flag[2:].replace("-", "_") for flag in (*_SWITCHES, *_OPTIONS))
    settings = {name: getattr(args, name) for name in names}
    return plan_train(args.model, args.B, args.S, args.dtype, **settings, **device)
