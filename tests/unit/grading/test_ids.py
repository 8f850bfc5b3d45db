"""Misconceptions and sections are known by IDs, and exercises are found in the catalogue."""

import re

import pytest

from t2l.errors import Refusal
from t2l.grading import checks
from t2l.grading.exercise import Case, Chapter, derived_id
from t2l.grading.judge.examine import NO_RETURN_ID, Examination

ID = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
every_chapter = pytest.mark.parametrize("chapter", checks.CHAPTERS)


@every_chapter
def test_each_message_of_the_book_has_one_id_that_somebody_chose(chapter):
    for exercise in checks.load(chapter).exercises:
        ids = {}
        for mistake in exercise.mistakes:
            why = f"{exercise.name}: {mistake.message}"
            assert mistake.id not in (derived_id(mistake.message), NO_RETURN_ID), why
            assert ID.fullmatch(mistake.id) and len(mistake.id) <= 30, why
            assert ids.setdefault(mistake.message, mistake.id) == mistake.id, why


@every_chapter
def test_the_book_links_by_id_and_names_each_heading_once(chapter):
    sections, exercises = checks.load(chapter).sections, checks.load(chapter).exercises
    used = {part.section for exercise in exercises for part in (exercise, *exercise.mistakes)}
    assert used == set(sections)
    assert all(map(ID.fullmatch, sections))
    assert len(set(sections.values())) == len(sections)


def doubling(section):
    chapter = Chapter("99-trials", sections={"twice": "Twice as much", "powers": "Powers"})

    @chapter.exercise(points=1, section=section, inputs=lambda draw: [Case(3)])
    def double(n):
        return 2 * n

    return double


def test_a_verdict_has_the_id_of_the_mistake_and_the_heading_of_its_section():
    exercise = doubling("twice")
    exercise.mistake("That is the square.", id="squared", section="powers")(lambda n: n**2)
    known, unknown = (Examination(exercise).judge(f) for f in (lambda n: n * n, lambda n: 0))
    assert (known.misconception_id, known.section) == ("squared", "Powers")
    assert (unknown.misconception_id, unknown.section) == ("", "Twice as much")


def test_a_message_and_a_heading_are_enough_to_declare_a_mistake():
    exercise = doubling("A heading")
    exercise.mistake("That is the square.", section="Another heading")(lambda n: n**2)
    exercise.mistake("那是一半。")(lambda n: n / 2)
    square, half = (Examination(exercise).judge(f) for f in (lambda n: n * n, lambda n: n / 2))
    assert (square.misconception, square.section) == ("That is the square.", "Another heading")
    assert (half.misconception, half.section) == ("那是一半。", "A heading")
    assert square.misconception_id != half.misconception_id
    assert ID.fullmatch(square.misconception_id) and ID.fullmatch(half.misconception_id)


def test_a_wrong_entry_needs_no_id():
    exercise = Chapter("99-trials").exercise(points=1, section="Here")(lambda: {"rows": 6})
    exercise.wrong_entry("rows", 5, "You added the sizes.")
    verdict = Examination(exercise).judge(lambda: {"rows": 5})
    assert verdict.misconception == "You added the sizes."
    assert ID.fullmatch(verdict.misconception_id)


def test_a_missing_return_has_an_id():
    def double(n):
        n *= 2

    assert Examination(doubling("twice")).judge(double).misconception_id == "no-return"


def test_one_id_cannot_have_two_messages():
    exercise = doubling("twice")
    exercise.mistake("That is the square.", id="power")(lambda n: n**2)
    with pytest.raises(ValueError, match="double has two different messages with the ID 'power'"):
        exercise.mistake("That is the cube.", id="power")(lambda n: n**3)


def test_an_exercise_is_found_by_its_name_and_a_helper_is_not():
    for entry in checks.catalogue():
        exercise = checks.find(entry.name)
        assert (exercise.chapter.name, exercise.name, exercise.points) == entry
    assert checks.find("_attend") is None


def test_points_that_the_catalogue_cannot_read_are_refused_at_their_line(tmp_path):
    path = tmp_path / "ch99_trials.py"
    path.write_text("N = 2\n@chapter.exercise(points=N)\ndef double(n): ...")
    with pytest.raises(Refusal, match=r"ch99_trials\.py, line 2: write `points` as a plain number"):
        checks._entries(path)
