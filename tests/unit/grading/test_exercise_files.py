"""Generating exercises/ and handing it out. No answer is ever lost."""

import json

import pytest

from tests.books import replace
from tests.notebooks import notebook
from tests.unit.grading import test_every_exercise as every
from tools import exercises, refresh
from tools.exercises import CannotWrite, blank, generate, hand_out, read, sources

NAME = "07-logits"
ANSWER = "rows = x.flatten(0, 1) @ weight.T"
SOLVED = f"def f(x):\n    # BEGIN SOLUTION\n    {ANSWER}\n    # END SOLUTION"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A book of one chapter, whose exercises have been generated without running them."""
    monkeypatch.setattr(refresh, "execute", lambda notebook, folder: None)
    monkeypatch.setattr(every, "ROOT", tmp_path)
    for folder, code in (("solutions", SOLVED), ("chapters", "1 + 1")):
        (tmp_path / folder).mkdir()
        data = notebook(code, title="# Solutions 7: Logits")
        (tmp_path / folder / f"{NAME}.ipynb").write_bytes(data)
    generate(NAME, tmp_path)
    return tmp_path


def test_blanking_removes_blocks_values_cells_and_outputs():
    values = 'def g():\n    return {\n        "a": (1, 2),  # SOLUTION\n    }\nn = 3  # SOLUTION'
    solutions = json.loads(notebook(SOLVED, values, "secret", title="# Solutions 7: Logits"))
    solutions["cells"][1]["outputs"] = [{"text": "✓"}]
    solutions["cells"][3]["metadata"]["tags"] = ["solution"]
    assert sources(blank(solutions)) == [
        "# Exercises 7: Logits",
        "def f(x):\n    raise NotImplementedError  # your code goes here",
        'def g():\n    return {\n        "a": ...,\n    }\nn = ...',
    ]
    assert blank(solutions)["cells"][1]["outputs"] == []


@pytest.mark.parametrize(
    "code",
    ["# BEGIN SOLUTION\nx = 1", "x = 1\n# END SOLUTION", "f(1)  # SOLUTION", "x = 1 #SOLUTION"],
)
def test_a_marker_that_would_leak_its_answer_is_refused(code):
    with pytest.raises(CannotWrite, match="marker"):
        blank(json.loads(notebook(code)))


@pytest.mark.parametrize("typed", ["return 42", '" damaged'])
def test_an_answer_typed_into_the_exercises_is_never_lost_or_handed_out(root, typed):
    path = root / "exercises" / f"{NAME}.ipynb"
    replace(path, "raise NotImplementedError", typed)
    before = path.read_bytes()
    with pytest.raises(CannotWrite, match="was kept"):
        generate(NAME, root)
    with pytest.raises(CannotWrite, match="may hold answers"):
        hand_out([NAME], root / "set", root)
    assert path.read_bytes() == before
    assert not (root / "set").exists()


def test_an_answer_saved_while_the_exercises_are_generated_is_kept(root, monkeypatch):
    path = root / "exercises" / f"{NAME}.ipynb"
    monkeypatch.setattr(refresh, "execute", lambda *_: replace(path, "raise", "return"))
    with pytest.raises(CannotWrite, match="was kept"):
        generate(NAME, root)
    assert "return NotImplementedError" in path.read_text("utf-8")


def test_running_the_exercises_is_not_answering_them(root):
    path = root / "exercises" / f"{NAME}.ipynb"
    ran = read(path)
    ran["cells"][1]["execution_count"] = 1
    ran["cells"].append({"cell_type": "code", "source": [], "metadata": {}})
    path.write_text(json.dumps(ran))
    assert not exercises.holds_answers(path)


def test_stale_exercises_fail_until_they_are_generated_again(root):
    replace(root / "solutions" / f"{NAME}.ipynb", "def f(x)", "def f(x, y)")
    with pytest.raises(AssertionError, match=r"run\.py exercises"):
        every.test_the_exercises_are_not_stale(NAME)
    generate(NAME, root)
    every.test_the_exercises_are_not_stale(NAME)


def test_a_hint_that_gives_the_answer_away_fails(root):
    every.test_the_exercises_leak_no_answer(NAME)
    replace(root / "solutions" / f"{NAME}.ipynb", "7: Logits", f"7: Logits. Hint: {ANSWER}")
    generate(NAME, root)
    with pytest.raises(AssertionError, match="the exercises show"):
        every.test_the_exercises_leak_no_answer(NAME)


def test_a_hand_out_holds_no_solution_and_overwrites_nothing(root):
    hand_out([NAME], root / "set", root)
    files = sorted((root / "set").rglob("*.*"))
    assert [path.parent.name for path in files] == ["chapters", "exercises"]
    assert not any(ANSWER in path.read_text("utf-8") for path in files)
    for folder, cause in (("set", "exists already"), ("chapters/set", "inside chapters/")):
        with pytest.raises(CannotWrite, match=cause):
            hand_out([NAME], root / folder, root)
