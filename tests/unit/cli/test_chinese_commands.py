"""What the commands and a notebook say in Chinese, and what stays the same in every language."""

import argparse
import json
import re
import textwrap
import unicodedata

import pytest

import t2l
from t2l.cli import main
from t2l.errors import Refusal
from t2l.text import messages
from t2l.text.messages import listed, together
from t2l.text.wrapping import wrapped
from tests.catalogues import Marking

MERGED = "Every number is back in its place, so a test of split and merge together passes."
COMMANDS = ["", "cost", "trace", "grade", "verify", "hand-out", "plan", "plan train", "plan serve"]


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def test_chinese_is_wrapped_by_its_width_and_no_line_starts_with_a_closing_mark():
    text = "显存不够（约 80 GiB），请减小 `B`，或者使用“检查点”。" * 6
    for limit in range(16, 60):
        lines = wrapped(text, limit, "- ", "  ").split("\n")
        assert all(limit - 12 <= width(line) <= limit for line in lines[:-1])
        assert not [line for line in lines if line[2] in "，。）”" or line[-1] in "（“"]
        assert "".join(line[2:] for line in lines).replace(" ", "") == text.replace(" ", "")


def test_english_is_wrapped_as_textwrap_does():
    text = "Use `--chunked-loss`, which never stores the logits.  It fits in 80 GiB. " * 4
    assert wrapped(text, 40) == textwrap.fill(text, 40, break_on_hyphens=False)


def test_sentences_and_lists_are_joined_as_each_language_does(monkeypatch):
    assert together("放得下。", "It fits.", "好。") == "放得下。It fits. 好。"
    assert listed("ab") == "a, b"
    monkeypatch.setenv("T2L_LANG", "zh")
    assert (listed("ab"), listed("ab", ";")) == ("a、b", "a；b")


@pytest.mark.parametrize("command", COMMANDS)
def test_all_of_a_commands_help_is_translated(command, monkeypatch, capsys):
    monkeypatch.setattr(messages, "catalogue", Marking(lambda message: "译文 5%"))
    monkeypatch.setattr(argparse, "_", argparse._)
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    _, _, body = capsys.readouterr().out.partition("\n\n")
    assert "译文 5%" in body and re.findall("[a-z]{2,} [a-z]{2,}", body) == []


@pytest.mark.parametrize(
    "command",
    [
        "cost mistral-7b --memory 8GB",
        "cost tiny --traced",
        "plan train gpt2 --gpu T4 -B 64",
        "plan serve gpt-oss-20b --gpu T4",
        "trace --model tiny for",
    ],
)
def test_json_is_the_same_in_either_language(command, monkeypatch, capsys):
    printed = []
    for code in ("en", "zh"):
        monkeypatch.setenv("T2L_LANG", code)
        assert main([*command.split(), "--json"]) == 0
        printed.append(json.loads(capsys.readouterr().out))
    assert printed[0] == printed[1]


def test_a_bad_language_is_not_blamed_on_an_answer(monkeypatch):
    def lm_head(x, weight):
        raise AssertionError("The answer was called.")

    monkeypatch.setenv("T2L_LANG", "中文")
    with pytest.raises(Refusal, match=r"^T2L_LANG is .* zh \(中文\)\.$"):
        t2l.check(lm_head)


def test_a_widget_carries_its_own_language(monkeypatch):
    english = t2l.figures.HeadSplit()._esm
    monkeypatch.setenv("T2L_LANG", "zh")
    first, _, rest = t2l.figures.HeadSplit()._esm.partition("\n")
    carried = dict(json.loads(re.fullmatch(r"const t2lMessages = new Map\((.*)\);", first)[1]))
    assert rest == english and re.search("[一-鿿]", carried[MERGED])


@pytest.mark.parametrize(
    ("rate", "status"), [("1000Gb/s", 2), ("1Tbps", 2), ("1000GB/s", 0), ("1000gb/s", 0)]
)
def test_bits_are_not_read_as_bytes(rate, status, capsys):
    assert main(["plan", "serve", "gpt2", "--bandwidth", rate]) == status
    assert ("means bits" in capsys.readouterr().err) == bool(status)


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("meta-llama/Llama-3.1-8B-Instruct", "the preset llama-3.1-8b needs"),
        ("someone/DeepSeek-V3.2-Exp", "the preset deepseek-v3.2 needs"),
        ("someone/Qwen3-80B", "lists the presets"),
    ],
)
def test_a_failed_fetch_names_the_preset_of_that_model(name, cure, monkeypatch, capsys):
    def offline(*_, **__):
        raise ConnectionError("no network")

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", offline)
    assert main(["cost", name]) == 2
    said = capsys.readouterr().err
    assert cure in said and "tiny" not in said
