"""What people type into a quick question or a number box, read in deno."""

import json
import subprocess

import deno
import pytest
from bs4 import BeautifulSoup

from t2l.figures import Question
from t2l.figures.kit.bundle import KIT
from t2l.translation.notebooks import translate_notebook
from tests.translated_book import shown
from tools import ROOT

LOGITS = Question("What shape?", (4, 10, 50257), "", {(4, 10, 768): "H", (40, 50257): "flat"})
HEADS = Question("What shape?", (2, 32, 10, 128), "", {(2, 10, 32, 128): "transpose"})
CHUNK = Question("What shape?", (232, 5000), "", {(256, 5000): "full"})
FLAT = Question("What shape?", (400, 512), "", {(4, 51200): "kept"})
MATMUL = Question("How many FLOPs does it take?", 480, "", {240: "half"})
HEAD = Question("What work is it?", 32_768_000, "", {16_384_000: "half"}, unit="FLOPs")
TRAIN = Question("How much work?", 3000.0, "", {1000: "forward", 6: "one"}, unit="GFLOPs")
PEAK = Question("What does the loss hold?", 6, "", {2: "logits"}, unit="GiB")
RING = Question("How much is sent?", 150, "", {75: "half"}, unit="MiB", about=True)
INTENSITY = Question("What is its intensity?", 4, "", {8: "bf16"}, unit="FLOPs/byte", about=True)
SPEED = Question("It moves 400 GB. How many tokens a second?", 40, "", {80: "bytes"})
VOCABULARY = Question("What is `V`?", 1259, "", {1256: "special", 1258: "one"})
GAP = Question("What is the gap?", 4, "", {8: "next"})
FEATURES = Question("How many neurons does it expect?", 32, "", {64: "given"})
ODDS = Question("How many times as likely?", 7.389, "", {2.718: "T"})
SCALE = Question("What scale comes out?", 8.0, "", {8000: "variance", 7.9: "near"})
BOUND = Question("Within ± what bound?", 0.05, "", {0.1: "out"})
GRADIENT = Question("What is the gradient?", -0.2, "", {0.2: "sign"})
LOSS = Question("What first loss?", 10.82, "", {15.62: "bits", 4.701: "decimal"})
TABLE = Question("How many parameters?", 38_597_376, "")
SHARE = Question("What share?", 46, "", unit="%")
TIME = Question("How long?", 2.5, "", unit="ms")
HEAD_COUNT = Question("一共有多少个注意力头？", 12, "", {2: "layers"})
CHINESE_SPEED = Question("每秒能生成多少个词元？", 40, "")
CONTEXT = Question("What is `S`?", 8192, "")
# As released notebooks ask them, with the unit and the estimate in the words alone.
OLD_TRAIN = Question("It is large. About how many GFLOPs (10⁹ FLOPs) does it take?", 3000.0, "")
OLD_PEAK = Question("The logits take 2 GiB in fp32. How many GiB does the loss hold?", 6, "")
OLD_INTENSITY = Question("About how many FLOPs does it do per byte?", 4, "")

# Answers are set apart by " | ".
RIGHT = [
    (LOGITS, "4x10x50,257 | 4,10,50257 | (4, 10, 50,257) | 4,10,50,257 | 4 10 50 257"),
    (
        LOGITS,
        "torch.Size([4, 10, 50257]) | 【４，１０，５０２５７】 | 4、10、50257 | [4][10][50257]",
    ),
    (LOGITS, "[B=4, S=10, V=50257] | [B,S,V] = [4,10,50257] | 4 by 10 by 50257 | [4,10,50257"),
    (LOGITS, "[ 4 , 10 , 50_257 , ] | 4 × 10 × 50257. | `[4,10,50257]` | 4X10X50257"),
    (HEADS, "[2, 32, 10,128] | 2,32,10,128 | [2, 32, 10, 4096/32] | (2, 2**5, 10, 4096 // 32)"),
    (CHUNK, "232 x 5,000 | 232,5,000 | [1000 - 3*256, 5k] | (1000-768)x5000 | 232; 5000"),
    (FLAT, "400*512 | 400,512 | [4*100, 512] | 4*100 x 512 | (4*100)*512 | [(4×100), 512]"),
    (
        MATMUL,
        "480 | 2*(6*10)*4 | 2·6·4·10 | 2 x 6 x 4 x 10 | 4.8e2 | ４８０ | 480 FLOPs | 480flop",
    ),
    (MATMUL, "20*23+20 | 2(240) | 2*6*4*10 = 480 | 2^9-2**5 | 2⁹−2⁵ | 960÷2 | 2 times 240 | 480."),
    (MATMUL, "480 (2*6*4*10)"),
    (MATMUL, "0.48k | 0.48 kFLOPs | 500-10-10 | 1920/2/2 | 2^3^2-32 | -2^2+484 | 480次 | 480="),
    (HEAD, "33M | 32.8 million | 32.768 MFLOPs | 3.3e7 | 3.3×10⁷ | 3.28 * 10^7 | 33,000,000"),
    (
        HEAD,
        "32,768,000 | 32 768 000 | 32.768.000 | 3276.8万 | 3277万 | 3276万8000 | 0.33亿 | 32.7M",
    ),
    (HEAD, "2*4*512*8,000 | 2*4*512*8k | 0.033 GFLOPs | 0.033B | 32_768_000 | ≈33M"),
    (TRAIN, "3000 GFLOPs | 3 TFLOPs | ~3000 | 3,000 | 3k | 3T | 3000G | 3e12 FLOPs | 6*1B*500"),
    (TRAIN, "about 3 teraflops | 3 trillion FLOPs | 约3000 | ～3000 | 3万亿 | 3×10¹² FLOPs"),
    (PEAK, "6 | 6 GiB | 6gib | 6144 MiB | 3*2GiB | 2 GiB + 4 GiB | 6.44 GB | 6G | 6442450944 B"),
    (RING, "150 MiB | 157 MB | 2*3/4*100 | 3*½*100"),
    (INTENSITY, "3.99 | 3.9 | 4 FLOPs/byte | 4 FLOPs per byte | 4 FLOPs | 4 flop/B | 16/4"),
    (SPEED, "40 tokens/s | 40 tok/s | 40 tokens a second | 400GB/10GB | at most 40 | 40个"),
    (VOCABULARY, "V = 1259 | 256+1000+3 | 1,259 tokens | 1.259k | 1'259"),
    (FEATURES, "32 features | 32 neurons | 2**5 | sqrt(1024) | log2(2^32) | 32.0"),
    (
        ODDS,
        "e^2 | e² | e**2 | exp(2) | math.exp(1/0.5) | 7.4× | 7.39x | 7,39 | 7.4 times as likely",
    ),
    (SCALE, "8 | 8.000 | (0.2*√100)^3 | eight | ×8 | 8倍 | 8-fold | 7.99"),
    (BOUND, "±0.05 | +/-0.05 | .05 | 0,05 | 1/sqrt(400) | 400^-0.5 | 5e-2 | 5% | 0。05"),
    (GRADIENT, "−0.2 | –0.2 | －０．２ | - 0.2 | (0.2-1)/4 | -1/5 | -20%"),
    (LOSS, "ln(50257) | ln 50,257 | log(50257) | -ln(1/50257) | 10.8 nats | 11"),
    (TABLE, "3860万 | 38.6M | 39 million parameters | 50257*768 | 38.6M entries"),
    (SHARE, "46 | 46% | 46 percent | 0.46 | ４６％"),
    (HEAD_COUNT, "12 个注意力头 | 12个头 | 十二 | 十二个 | 约十二个头 | １２个"),
    (CHINESE_SPEED, "四十 | 40 词元/秒 | 每秒 40 个词元 | 40个词元每秒 | 40 tokens/s"),
    (SCALE, "八倍 | 8 倍大"),
    (TIME, "2.5 | 2.5 ms | 0.0025 s | 2500 µs | 2.5毫秒"),
    (CONTEXT, "8k | 8.2k | 2¹³"),
    (OLD_TRAIN, "3000 GFLOPs | 3 TFLOPs | 3000"),
    (OLD_PEAK, "6 GiB | 6144 MiB"),
    (OLD_INTENSITY, "3.99 | 4 FLOPs/byte"),
]
WRONG = [
    (LOGITS, "[10,4,50257] | [4,10,50,256] | [4,10,50, 257] | 2010280 | [4,10,50k] | 4*10, 50257"),
    (FLAT, "4x100x512 | 4*100*512 | [4,100,512] | 204800 | 400512 | [512,400]"),
    (MATMUL, "481 | 479.9 | -480 | 480k | 480 GFLOPs | 48 | 480% | 2*6*4+10 | 4,80"),
    (HEAD, "32M | 30M | 34M | 32,768,001 | 33k | 33 | 33B | 30,000,000"),
    (TRAIN, "3 | 3000 TFLOPs | 3000 FLOPs | 3 GFLOPs | 3e12 | 3000M | 3200"),
    (PEAK, "6 GB | 6 MiB | 6 bytes | 6B | 6k | 7 | 5.9"),
    (RING, "150 MB | 150 GiB | 160"),
    (INTENSITY, "3.5 | 5 | 4 GFLOPs/byte"),
    (SPEED, "40 tokens/ms | 41"),
    (VOCABULARY, "1260 | 1257"),
    (GAP, "3.99 | 4,000 | 4.4 | 2² + 1"),
    (SCALE, "8,000 | 7.9 | 7.92"),
    (BOUND, "0.1 | 0 | -0.05 | 5"),
    (GRADIENT, "0.2 | ±0.2"),
    (LOSS, "log2(50257) | log10(50257) | 10"),
    (TABLE, "50257*769"),
    (SHARE, "0.46% | 4.6"),
    (TIME, "2.5 s"),
    (HEAD_COUNT, "二十 | 十 | 二十一个 | 两个 | 一半 | 十二万"),
    (OLD_PEAK, "6 GB"),
]
SAID = [
    (LOGITS, "4x10x768", "H"),
    (LOGITS, "40 x 50,257 | 4*10 x 50257", "flat"),
    (LOGITS, "10,4,50,257", "their order is not"),
    (LOGITS, "[4, 10, V]", "Type a shape"),
    (LOGITS, "", "Type a shape"),
    (TRAIN, "1 TFLOPs", "forward"),
    (TRAIN, "3e12", "Give it in GFLOPs"),
    (TRAIN, "9T", "exactly 3 times too large"),
    (HEAD, "16M", "half"),
    (PEAK, "6 GB | 6 gigabytes", "GB and GiB differ"),
    (GRADIENT, "0.3", "Look again at the sign"),
    (GRADIENT, "-0.4", "too far from zero"),
    (MATMUL, "960", "exactly 2 times too large"),
]
UNJUDGED = [
    (VOCABULARY, "1.26k | 1.3k | 1k", "more digits"),
    (ODDS, "7", "more digits"),
    (MATMUL, "480 bytes | 480 FLOPs/s | 480 ms", "It asks for FLOPs"),
    (FEATURES, "32 ms", "Give a plain number"),
    (Question("What is the largest gap in bf16?", 4, ""), "4 ms", "Give a plain number"),
    (MATMUL, "9^9^9 | 1e999 | 1/9^9^9 | exp(1000)", "too large"),
    (HEAD_COUNT, "三四 | 一百零八 | 十十 | 不是 12", "Type a"),
    (MATMUL, "480/0", "divides by zero"),
    (MATMUL, "sqrt(-1)", "no value"),
    (MATMUL, " | many | not 480 | 480 or 240 | 48 0 | 480 squared | 480H | (480 | 480+", "Type a"),
    (
        MATMUL,
        "Deno.exit(1) | constructor | 480 constructor | __proto__(480) | <b>480</b>",
        "Type a",
    ),
    (MATMUL, "(" * 119 + " | " + "-" * 119, "Type a"),
    (MATMUL, "(" * 5000 + "480" + ")" * 5000 + " | " + "1+" * 500_000, "too long"),
    (LOGITS, "9^9^9, 2", "too large"),
    (LOGITS, "111," * 250_000, "too long"),
]


def in_deno(function, cases):
    script = f"""
    import {{ mark }} from "{(KIT.parent / "quiz" / "marking.js").as_uri()}";
    import {{ asksForEstimate, unitAskedFor }} from "{(KIT.parent / "quiz" / "asked.js").as_uri()}";
    import {{ parse }} from "{(KIT / "limits.js").as_uri()}";
    console.log(JSON.stringify({json.dumps(cases)}.map((one) => {function}(...one))));"""
    command = [deno.find_deno_bin(), "run", "--no-config", "--allow-read", "--ext=js", "-"]
    run = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", check=False)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def marks(rows):
    """For each answer in `rows`: its text, `right`, the message, and the rest of its row."""
    cases = [(q._as_json(), text, rest) for q, texts, *rest in rows for text in texts.split(" | ")]
    results = in_deno("mark", [case[:2] for case in cases])
    return [
        (text[:60], result.get("right"), result["message"], *rest)
        for (_, text, rest), result in zip(cases, results, strict=True)
    ]


@pytest.mark.parametrize(("rows", "right"), [(RIGHT, True), (WRONG, False)], ids=["right", "wrong"])
def test_an_answer_is_right_only_if_a_fair_reading_of_it_is(rows, right):
    assert [found for found in marks(rows) if found[1] is not right] == []


def test_a_mistake_gets_its_diagnosis_however_it_is_spelled():
    assert [found for found in marks(SAID) if found[1] or found[3] not in found[2]] == []


def test_what_cannot_be_judged_gets_the_reason():
    found = marks(UNJUDGED)
    assert [one for one in found if one[1] is not None or one[3] not in one[2]] == []


def questions_of_the_book(language):
    for path in sorted((ROOT / "chapters").glob("*.ipynb")):
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        quizzes = [cell for cell in cells if "Quiz(" in "".join(cell["source"])]
        (output,) = shown(translate_notebook({"cells": quizzes}, path.name, language))
        yield from json.loads(BeautifulSoup(output, "html.parser").div["data-state"])["questions"]


def ways_to_type(question, answer):
    if question["kind"] == "choice":
        return [answer]
    wide = "".join(chr(ord(sign) + 0xFEE0) for sign in answer.replace(" ", ""))
    if question["kind"] == "shape":
        grouped = [f"{size:,}" for size in json.loads(answer)]
        return [answer, wide, *(sign.join(grouped) for sign in (", ", ",", "x", " × ", "*", " "))]
    grouped = f"{json.loads(answer):,}".replace("-", "−")
    return [answer, wide, grouped, f"~{grouped} {question.get('unit', '')}", f"2*({answer})/2"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_in_every_chapter_the_answer_is_right_and_a_mistake_gets_its_own_diagnosis(language):
    cases = [
        (question, text, {"right": answer == question["answer"], "message": message})
        for question in questions_of_the_book(language)
        for answer, message in [(question["answer"], question["why"]), *question["wrong"]]
        for text in ways_to_type(question, answer)
    ]
    results = zip(cases, in_deno("mark", [case[:2] for case in cases]), strict=True)
    assert [(q["text"], text, got) for (q, text, wanted), got in results if got != wanted] == []


def test_a_translated_question_asks_for_the_same_unit_and_the_same_precision():
    def asked(language):
        cases = [[question] for question in questions_of_the_book(language)]
        return in_deno("((q) => [unitAskedFor(q), asksForEstimate(q), q.answer])", cases)

    pairs = zip(asked("en"), asked("zh"), strict=True)
    assert [english for english, chinese in pairs if english[:2] != chinese[:2]] == []


def test_a_number_box_reads_a_number_as_it_is_printed_and_keeps_other_text():
    numbers = {"−76.8": -76.8, "– 5": -5, "－７６．８": -76.8, "8,192": 8192, " 8 192\n": 8192}
    numbers |= {
        "1\u202f048\u202f576": 2**20,
        "1e−3": 0.001,
        "0,5": 0.5,
        "0,125": 0.125,
        "1。5": 1.5,
    }
    others = ["", " ", "2³", "1½", "8k", "1 2", "1,2,3", "7-", "--7", "twelve"]
    found = in_deno("parse", [({"type": "float"}, text) for text in [*numbers, *others]])
    assert found == [*numbers.values(), *others]
