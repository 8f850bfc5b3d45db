"""Will it fit, and how fast? Plan the training or the serving of a model."""

import argparse
import json

from t2l.cli.counts import SPELLINGS
from t2l.cli.parser import about
from t2l.cli.plan import serve, train
from t2l.ledger.plans.gpus import GPUS
from t2l.ledger.presets import PRESETS
from t2l.text.messages import listed, say, to_say, together

# Each has `add_arguments(parser)`, the options that it takes of the `DEVICE`, and
# `plan(args, **device)`, whose result has `to_dict()`.
PLANS = {"train": train, "serve": serve}
_DEVICE = {
    "gpu": ("NAME", to_say("a known GPU, such as H100")),
    "memory": ("SIZE", to_say("the memory of one GPU, such as 80GiB")),
    "bandwidth": ("RATE", to_say("the memory bandwidth of one GPU, such as 3.35TB/s")),
    "flops": ("RATE", to_say("the dense 16-bit speed of one GPU, such as 989TFLOP/s")),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    plans = parser.add_subparsers(dest="plan", required=True)
    for name, module in PLANS.items():
        plan = plans.add_parser(name, help=about(module), description=about(module))
        gpus = say("GPUs: {names}.", names=listed(GPUS))
        presets = say("Presets: {names}.", names=listed(["tiny", *PRESETS]))
        plan.epilog = together(say(SPELLINGS), gpus, presets)
        plan.add_argument(
            "model", metavar="MODEL", help=say("a preset, config.json, folder or hub name")
        )
        module.add_arguments(plan)
        plan.add_argument("--json", action="store_true", help=say("print exact figures as JSON"))
        device = plan.add_argument_group(
            say("the GPU"), say("Your own figures replace those of --gpu.")
        )
        for option in module.DEVICE:
            metavar, meaning = _DEVICE[option]
            device.add_argument(f"--{option}", metavar=metavar, help=say(meaning))


def run(args: argparse.Namespace) -> None:
    module = PLANS[args.plan]
    result = module.plan(args, **{option: getattr(args, option) for option in module.DEVICE})
    print(json.dumps(result.to_dict(), indent=2) if args.json else result)
