"""`python run.py lab`: JupyterLab, in the learner's workspace."""

import os

from tools import ROOT
from tools.environment import run
from tools.exercises import copy_missing


def lab(options: list[str]) -> int:
    copy_missing(ROOT)
    run("tools.reference")
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    start = "--LabApp.default_url=/lab/tree/chapters/01-the-whole-trip.ipynb"
    return run("jupyterlab", start, *as_root, *options)
