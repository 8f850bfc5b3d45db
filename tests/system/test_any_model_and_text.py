"""Every chapter on other models and texts than those of its stored outputs, and with no network."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from safetensors.torch import load_file, save_file

from t2l.model.loading import fetch
from tools import ROOT
from tools.reference import GPT2, SMOLLM2

CHAPTERS = sorted((ROOT / "chapters").glob("*.ipynb"))
LAYERS = {"0": 0, "1": 1, "29": 2}  # those of SmolLM2 that are kept, and their new places
PARAGRAPH = (  # its first and last tokens are pieces of a character
    '我喜欢机器学习。The ferry was late again, so we bought two coffees for $5 and $6. "It never '
    'comes before the rain," said the woman at the kiosk.\n'
    "Somebody had chalked <b>NO REFUNDS</b> on the wall 😀, and the gulls went off to find 鱼"
)


def short_smollm2(folder):
    """Its own tokenizer, widths and weights, in a tenth of its layers."""
    whole, kept = fetch(SMOLLM2), {}
    for name, tensor in load_file(whole / "model.safetensors").items():
        if not (layer := re.search(r"\d+", name)):
            kept[name] = tensor
        elif layer[0] in LAYERS:
            kept[name.replace(layer[0], str(LAYERS[layer[0]]), 1)] = tensor
    save_file(kept, folder / "model.safetensors")
    config = json.loads((whole / "config.json").read_bytes()) | {"num_hidden_layers": len(LAYERS)}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    shutil.copy(whole / "tokenizer.json", folder)
    return str(folder)


def printed_by_chapters(changed, **settings):
    """Run what the `changed` setting reaches in each chapter."""
    done = subprocess.run(
        [sys.executable, "-m", "tests.chapter_slices", changed, *CHAPTERS],
        cwd=ROOT,
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"} | settings,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert "missing from font" not in done.stderr
    return re.split(r"(?m)^=== \d\d.*\n", done.stdout)[1:]


def first_chapter_after_all(changed, **settings):
    printed = printed_by_chapters(changed, **settings)
    assert len(printed) == len(CHAPTERS) and all(printed)
    return printed[0]


@pytest.mark.parametrize(
    ("changed", "model", "text", "a_token"),
    [
        ("model", SMOLLM2, PARAGRAPH, "' ferry'"),
        ("text", GPT2, "Hello", "['Hello']"),
    ],
    ids=["a paragraph with Chinese on a Llama-style model", "one token"],
)
def test_every_chapter_follows_the_text_and_says_which_claims_it_skips(
    changed, model, text, a_token, tmp_path
):
    model = short_smollm2(tmp_path) if model == SMOLLM2 else model
    printed = first_chapter_after_all(changed, T2L_MODEL=model, T2L_TEXT=text)
    assert a_token in printed
    assert "Not checked, since it is about the book's own sentence" in printed


def test_no_chapter_needs_the_packages_words_to_be_english():
    printed = printed_by_chapters("language", T2L_LANG="zh", T2L_MODEL="tiny")
    assert len(printed) == len(CHAPTERS) and "rank 1 异常退出" in printed[14]


def test_with_no_network_every_chapter_runs_on_tiny(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    printed = first_chapter_after_all("model", T2L_MODEL="", T2L_TEXT="", **offline)
    assert "runs on `tiny`" in printed and "Not checked, since it is about GPT-2" in printed
