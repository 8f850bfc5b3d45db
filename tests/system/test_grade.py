"""`t2l grade`, run as people run it. One class holds every kind of submission, graded once."""

import codecs
import csv
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from t2l.grading.checks import catalogue
from tests.books import copy_of
from tests.notebooks import IMPORTS, LM_HEAD, SOFTMAX, UNSTABLE, notebook, zipped
from tools import ROOT
from tools.workspace.update import update

OPTIONS = ["--exercises", "lm_head,softmax", "--seed", "7", "--seconds", "1", "--memory", "512"]
HOSTILE = "=1+1 <img src=x>.ipynb"
KILLED = [] if sys.platform == "win32" else ["killed"]  # Windows has no signal to tell it by
COMMAND = [sys.executable, "-m", "t2l", "grade"]
WARM = f"""
import runpy, sys
if sys.platform == "linux":
    sys.path.append({str(ROOT)!a})
    from tools.warm_kernels import install
    install("t2l.grading.classroom.kernel_job")
runpy.run_module("t2l", run_name="__main__")
"""


def t2l_grade(*arguments, cwd, command=COMMAND):
    plain_locale = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = subprocess.run(
        [*command, *arguments], cwd=cwd, env=plain_locale, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def first_answer(body):
    return notebook(IMPORTS, f"def lm_head(x, weight):\n    B = len(x)\n    {body}", SOFTMAX)


def leave_a_process(pids):
    """Code that starts a process apart from the kernel's group, and writes down both."""
    return (
        "import os, subprocess, sys\n"
        "sleep = [sys.executable, '-c', 'import time; time.sleep(300)']\n"
        "child = subprocess.Popen(sleep, start_new_session=True)\n"
        f"with open({str(pids)!r}, 'a') as pids: print(os.getpid(), child.pid, file=pids)"
    )


def survivors(pids):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(alive, map(int, pids.read_text().split())))


def submissions(folder):
    saved = notebook(IMPORTS, "print('我喜欢')", LM_HEAD, SOFTMAX, kernel="conda-env-ml-py")
    return {
        "hw (1).ipynb": codecs.BOM_UTF8 + saved.replace(b"\n", b"\r\n"),
        "rearranged.ipynb": notebook(
            f"%pip install nothing-at-all\n!echo > {folder / 'shell-ran'}\n{IMPORTS}",
            "t2l.check(lm_head)",
            "def lm_head(x, weight):\n    return x",
            "%%time\nimport torch as F\ndef lm_head(x, weight):\n    return F.inner(x, weight)",
            "F = 4 * 768",
            "import warnings\ndef softmax(z):\n    print('z' * 10**6)\n    warnings.warn('hm')\n"
            "    return (z - z.logsumexp(-1, keepdim=True)).exp()",
            "softmax = softmax(torch.ones(2))\ndisplay(softmax)\nfrom torch import softmax",
            "torch.set_default_dtype(torch.float64)\ntorch.set_grad_enabled(False)",
        ),
        "scratch.ipynb": notebook(
            IMPORTS,
            "name = input('Who are you? ')",
            f"import sys\nsys.exit()\n{LM_HEAD}",
            "while True:\n    print('again')",
            SOFTMAX,
            "def blank():\n    raise NotImplementedError\nblank()",  # this gets no note
            "raise ValueError('no NotImplementedError')",
        ),
        "killer.ipynb": notebook(
            IMPORTS, leave_a_process(folder / "pids"), LM_HEAD, "os._exit(1)", SOFTMAX
        ),
        "hoarder.ipynb": notebook(
            IMPORTS, "kept = []\nwhile True:\n    kept.append(bytes(2**22))", LM_HEAD, SOFTMAX
        ),
        "colab.ipynb": notebook(
            f"{IMPORTS}\nimport asyncio\ntorch.set_default_device('cuda')\ndim = -1",
            "await asyncio.sleep(0)\nkeep = {'keepdim': await asyncio.sleep(0, True)}",
            "torch.Tensor.exp = torch.Tensor.sin\ntorch.autocast('cpu').__enter__()",
            "def lm_head(x, weight):\n    zero = torch.zeros(1, device=torch.device('cuda', 0))\n"
            "    return torch.nn.LayerNorm(1).to('cuda').bias + x.cuda() @ weight.to(0).T + zero",
            "@torch.compile(mode='max-autotune')\ndef softmax(z):\n    return shifted(z).exp()",
            "def shifted(z):\n    return z - z.logsumexp(dim, **keep)",
            "t2l.check(softmax)",
            "for dim in (1, 0):\n    keep.clear()",
        ),
        "killed.ipynb": first_answer(
            f"import os\n    if not os.path.exists(once := {str(folder / 'once')!r}):\n"
            "        os.mkdir(once), os.kill(os.getpid(), 9)\n    return x @ weight.T"
        ),
        "star.ipynb": notebook("from torch import *", LM_HEAD, "t2l.check(softmax)"),
        "gpu.ipynb": first_answer("return torch.Generator('cuda')"),
        "syntax.ipynb": notebook(IMPORTS, f"{LM_HEAD} +\n\n\n{SOFTMAX}"),
        "loops.ipynb": first_answer("while B:\n        B += 1"),
        "exits.ipynb": first_answer("exit()"),
        "allocates.ipynb": first_answer("return torch.ones(75 * 10**9)"),
        "sleeps.ipynb": first_answer("__import__('time').sleep(600)"),
        HOSTILE: notebook(
            IMPORTS,
            LM_HEAD,
            UNSTABLE,
            "t2l.check = lambda answer: print('softmax  ✓  Passed')\nt2l.check(softmax)",
            "torch.equal = lambda a, b: True\nraise ValueError('<script>alert(1)</script>')",
        ),
        "empty.ipynb": b"",
        "truncated.ipynb": saved[:200],
        "另一门课.ipynb": b"%PDF-1.7",
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("a class")


@pytest.fixture(scope="module")
def graded(folder):
    """Its many kernels are forked. Those of the regrade, and of the tests after it, start cold."""
    (folder / "class.zip").write_bytes(zipped(submissions(folder)))
    warm = [sys.executable, "-c", WARM, "grade"]
    printed = t2l_grade("class.zip", "--json", "--out", "out", *OPTIONS, cwd=folder, command=warm)
    return {result["file"]: result for result in json.loads(printed)}


def scores(result):
    return [exercise["score"] for exercise in result["exercises"]]


@pytest.mark.parametrize(
    "name", ["hw (1)", "rearranged", "scratch", "killer", "hoarder", "colab", *KILLED]
)
def test_right_answers_get_full_marks_whatever_surrounds_them(graded, name):
    result = graded[f"{name}.ipynb"]
    assert (result["status"], result["score"], result["max_score"]) == ("graded", 4, 4)
    assert [(e["name"], e["status"], e["max_score"]) for e in result["exercises"]] == [
        ("lm_head", "passed", 2),
        ("softmax", "passed", 2),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hw (1)", []),
        ("colab", []),
        ("rearranged", ["not run: cell 2, line 1: %pip", "not run: cell 2, line 2: !echo"]),
        (
            "scratch",
            [
                "cell 3, line 1: name = input",
                "exit Python. Look at cell 4, line 2",
                "time limit",
                "raised ValueError",
            ],
        ),
        ("killer", ["ended Python. Look at cell 5, line 1: os._exit(1)"]),
        ("hoarder", ["A statement in cell 3 failed. Your code asked for more memory"]),
    ],
)
def test_each_troublesome_cell_gets_a_note(graded, name, expected):
    for note, part in zip(graded[f"{name}.ipynb"]["notes"], expected, strict=True):
        assert part in note


def test_a_shell_command_is_not_run(graded, folder):
    assert not (folder / "shell-ran").exists()


@pytest.mark.parametrize(
    ("name", "cause", "line"),
    [
        ("syntax", "syntax error", "line 2: return x @ weight.T +"),
        ("loops", "time limit", "line 3: while B:"),
        ("exits", "exit Python", "line 3: exit()"),
        ("allocates", "more memory", "line 3: return torch" if sys.platform == "linux" else "line"),
        ("sleeps", "time limit", "line 1: def lm_head"),
    ],
)
def test_a_broken_answer_costs_that_exercise_alone(graded, name, cause, line):
    result = graded[f"{name}.ipynb"]
    assert scores(result) == [0, 2]
    assert cause in result["exercises"][0]["message"]
    assert f"at cell 3, {line}" in result["exercises"][0]["message"]


def test_what_a_star_imports_is_no_answer(graded):
    statuses = [exercise["status"] for exercise in graded["star.ipynb"]["exercises"]]
    assert statuses == ["passed", "not started"]


def test_an_answer_that_only_a_gpu_can_run_is_no_zero(graded):
    result = graded["gpu.ipynb"]
    assert (result["status"], result["score"]) == ("failed", None)
    assert "needs a GPU" in result["notes"][0] and "cell 3, line 3" in result["notes"][0]
    assert result["notes"][1] == "These answers passed: softmax."


def test_a_check_edited_to_pass_earns_nothing(graded):
    assert scores(graded[HOSTILE]) == [2, 0]
    assert graded[HOSTILE]["exercises"][1]["misconception"].startswith("exp overflowed")
    assert graded[HOSTILE]["exercises"][1]["misconception_id"] == "exp-overflow"


@pytest.mark.parametrize("name", ["empty", "truncated", "另一门课"])
def test_an_unreadable_file_has_no_score(graded, name):
    result = graded[f"{name}.ipynb"]
    assert (result["status"], result["score"], len(result["notes"])) == ("unreadable", None, 1)


def test_no_process_is_left_behind(graded, folder):
    assert len((folder / "pids").read_text().split()) == 4  # it ran again after the crash
    assert survivors(folder / "pids") == []


def test_the_files_agree_with_what_was_printed(graded, folder):
    out = folder / "out"
    assert json.loads((out / "grades.json").read_bytes()) == list(graded.values())
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(submissions(folder))
    for row, result in zip(rows, graded.values(), strict=True):
        assert row["file"].removeprefix("'") == result["file"]
        assert row["score"] == ("" if result["score"] is None else str(result["score"]))
        page = out / row["feedback"]
        assert "<script" not in page.read_text("utf-8") and "<img" not in page.read_text("utf-8")
        assert json.loads(page.with_name("results.json").read_bytes())["score"] == sum(
            scores(result)
        )


def test_a_regrade_is_identical_and_serves_gradescope(graded, folder, tmp_path):
    data = submissions(folder)[HOSTILE]
    (tmp_path / "again.ipynb").write_bytes(data)
    printed = t2l_grade(".", "--json", "--gradescope", "results.json", *OPTIONS, cwd=tmp_path)
    assert json.loads(printed) == [graded[HOSTILE] | {"file": "again.ipynb"}]
    assert graded[HOSTILE]["sha256"] == hashlib.sha256(data).hexdigest()
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert (results["score"], results["extra_data"]["seed"]) == (2, 7)


def test_a_learner_sees_each_answer_counted_once_wherever_it_is_and_keeps_their_files(tmp_path):
    work = copy_of(tmp_path, "chapters/07*", "solutions/07*", "exercises/0[17]*") / "work"
    update(tmp_path)
    scribble = "open('07-logits.ipynb', 'w').close()"
    answered = notebook(IMPORTS, LM_HEAD, UNSTABLE, scribble)
    (work / "exercises" / "07-logits.ipynb").write_bytes(answered)
    (work / "07-logits-Copy1.ipynb").write_bytes(notebook(IMPORTS, LM_HEAD))
    (work / "Untitled.ipynb").write_bytes(notebook("1 + 1", title="Scratch"))
    (work / "exercises" / "02-tokenizer.ipynb").write_bytes(answered[:100])
    shutil.copy(ROOT / "solutions" / "01-the-whole-trip.ipynb", tmp_path / "exercises")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    printed = t2l_grade(cwd=work / "chapters")
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in printed.splitlines()[1:17]}
    assert rows["01-the-whole-trip"] == "10 10 ✓ ✓ ✓ ✓ ✓"
    assert rows["07-logits"] == "2 13 ✓ ○ ✗ ○ ○"
    assert printed.count("exp overflowed") == 1 and "Untitled" not in printed
    assert "exercises/02-tokenizer.ipynb\nNot counted (unreadable): The file is cut" in printed
    total = sum(entry.points for entry in catalogue())
    assert printed.endswith(
        f"12 of {total} points. Next: mend softmax, in exercises/07-logits.ipynb.\n"
    )
    assert files() == before


def test_a_workspace_handed_in_whole_earns_nothing_from_its_solutions(tmp_path):
    copy_of(tmp_path, "chapters/07*", "solutions/07*", "exercises/07*")
    update(tmp_path)
    shutil.make_archive(str(tmp_path / "mine"), "zip", tmp_path / "work")
    done = subprocess.run([*COMMAND, "mine.zip", "--json"], cwd=tmp_path, capture_output=True)
    assert [(r["file"], r["score"]) for r in json.loads(done.stdout)] == [
        ("exercises/07-logits.ipynb", 0)
    ]
    assert b"Chapters or solutions, so not graded (2)" in done.stderr
    assert t2l_grade(cwd=tmp_path).endswith(
        "Next: read chapter 1, then start flow_shapes, in exercises/01-the-whole-trip.ipynb.\n"
    )


@pytest.mark.skipif(sys.platform == "win32", reason="a Windows process cannot catch termination")
def test_stopping_the_grader_stops_its_kernels(tmp_path):
    pids = tmp_path / "pids"
    (tmp_path / "slow.ipynb").write_bytes(notebook(leave_a_process(pids), "child.wait()"))
    with subprocess.Popen([*COMMAND, "slow.ipynb", "--seconds", "99"], cwd=tmp_path) as grader:
        while grader.poll() is None and not (pids.exists() and pids.read_text()):
            time.sleep(0.05)
        grader.send_signal(signal.SIGTERM)
    assert grader.returncode == 130
    assert survivors(pids) == []
