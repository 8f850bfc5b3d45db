"""Judge an answer, and name its mistake when it acts exactly as a known wrong solution does."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from t2l.grading.exercise import Answer, Draw, Exercise, Key, Mistake, Unusable
from t2l.grading.judge import stubs
from t2l.grading.judge.attempt import Call, Outcome, attempt, forbidden_calls
from t2l.grading.judge.causes import Cause
from t2l.grading.judge.compare import difference
from t2l.grading.judge.conditions import standard_conditions
from t2l.grading.judge.display import shorten, show
from t2l.grading.judge.faults import TooSlow, explain, own_lines, time_limit
from t2l.grading.judge.kinds import Kind, kind, kinds_differ
from t2l.grading.judge.limits import Limits
from t2l.grading.judge.verdict import NOT_STARTED, PASSED, WRONG, Fact, Verdict
from t2l.text.messages import say, together

NO_RETURN_ID = "no-return"  # the one misconception that any exercise can have
# In a prediction, a list does for a tuple, and a tensor with no axes for a number.
_SAME_KIND = {Kind.LIST: Kind.TUPLE, Kind.SCALAR_TENSOR: Kind.NUMBER}


def _blank(value: Any) -> bool:
    """Whether a prediction still has `...` for every answer."""
    entries = list(value.values()) if isinstance(value, Mapping) else [value]
    return bool(entries) and all(entry is Ellipsis for entry in entries)


class Examination:
    """One exercise's cases at one seed, ready to judge any number of answers."""

    def __init__(self, exercise: Exercise, seed: int = 0) -> None:
        self.exercise, self.seed = exercise, seed
        self.heading = exercise.chapter.heading(exercise.section)
        with standard_conditions():
            torch.default_generator.manual_seed(seed + 1)  # for layers that `inputs` builds
            self.cases = list(exercise.inputs(Draw(f"{exercise.name} {seed}")))
            self.expected = self.run(exercise.reference)
        for outcome in self.expected:
            if outcome.error:
                raise outcome.error

    def run(self, answer: Answer) -> list[Outcome]:
        return [attempt(self.exercise, answer, case, self.seed) for case in self.cases]

    @cached_property
    def outcomes_of_mistakes(self) -> list[tuple[Mistake, list[Outcome]]]:
        return [(mistake, self.run(mistake.answer)) for mistake in self.exercise.mistakes]

    def _same(self, known: Outcome, given: Outcome, only: Key | None = None) -> bool:
        if known.error or given.error:
            return repr(known.error) == repr(given.error)
        a, b = known.value, given.value
        if only is not None and isinstance(a, Mapping):
            if not isinstance(b, Mapping) or only not in b:
                return False
            a, b = a[only], b[only]
        return difference(a, b, self.exercise.tolerance) is None

    def _matching_case(
        self, known: list[Outcome], given: list[Outcome], cases: list[int], only: Key | None = None
    ) -> int | None:
        """If the answer acts as the known code does on all these cases, one where both go wrong.

        Two ways of writing one mistake can raise different errors. Such a case counts neither
        for the match nor against it.
        """
        proof = []
        for i in cases:
            if self._same(known[i], given[i], only):
                both_changed = known[i].changed and known[i].changed == given[i].changed
                if both_changed or not self._same(self.expected[i], known[i], only):
                    proof.append(i)
            elif not (known[i].error and given[i].error):
                return None
        return proof[0] if proof else None

    def _diagnose(self, given: list[Outcome]) -> tuple[Mistake, int] | None:
        """The known mistake that the answer acts like, and a case that shows it.

        If none matches on every case, the cases with a note are left out. There a second mistake,
        such as an overflow, can hide the first. The rest must then point to one misconception.
        """
        everything = list(range(len(self.cases)))
        ordinary = [i for i in everything if not self.cases[i].note]
        for cases in (everything, ordinary):
            matches = [
                (mistake, index)
                for mistake, known in self.outcomes_of_mistakes
                if (index := self._matching_case(known, given, cases, mistake.only)) is not None
            ]
            if matches and (cases is everything or len({m.id for m, _ in matches}) == 1):
                return matches[0]
        return None

    def _error_headline(self, error: BaseException, module: str) -> str:
        if isinstance(error, Unusable):
            return shorten(str(error))
        if stub := stubs.reached(error):
            return stub.advice(self.exercise.name)
        if self.exercise.observe and not own_lines(error, module):
            return explain(error, module, raised=Cause.CHECK_RAISED)
        return explain(error, module)

    def _report(self, index: int, given: Outcome, module: str, only: Key | None = None) -> Verdict:
        case, expected, received = self.cases[index], self.expected[index].value, given.value
        if only is not None and isinstance(received, Mapping):
            expected, received = {only: expected[only]}, {only: received[only]}
        names = self.exercise.argument_names(len(case.args))
        arguments = ", ".join(f"{n} = {show(a)}" for n, a in zip(names, case.args, strict=True))
        evidence = {Fact.INPUT: arguments, Fact.ABOUT_INPUT: say(case.note) if case.note else ""}
        headline = ""
        if given.error:
            headline = self._error_headline(given.error, module)
        elif found := difference(expected, received, self.exercise.tolerance):
            if case.args or self.exercise.observe:
                headline = found.sentence
                evidence[Fact.PART] = found.part
                evidence |= {Fact.EXPECTED: found.expected, Fact.RECEIVED: found.received}
            else:  # a prediction: to show the expected value would give the solution away
                headline = self._wrong_prediction(expected, received)
        if given.changed and headline:
            also = say("Your answer also changed its input `{name}`.", name=given.changed)
            evidence[Fact.CHANGED_INPUT] = also
        elif given.changed:
            headline = say("Your answer changed its input `{name}`.", name=given.changed)
            evidence[Fact.CHANGED_INPUT] = say("The caller still needs it, so leave it unchanged.")
        return Verdict(
            WRONG,
            headline,
            self.heading,
            evidence=tuple((fact, text) for fact, text in evidence.items() if text),
            printed=shorten(given.printed.strip()),
        )

    def _wrong_prediction(self, expected: Any, received: Any) -> str:
        if not isinstance(expected, Mapping):
            return say("{value} is not right.", value=show(received))
        if not isinstance(received, Mapping) or set(received) != set(expected):
            return say("Expected a dict with the keys {keys}.", keys=show(list(expected)))
        tolerance = self.exercise.tolerance
        key = next(k for k in expected if difference(expected[k], received[k], tolerance))
        wanted, given = expected[key], received[key]
        if given is Ellipsis:
            return say("{key} has no answer yet.", key=show(key))
        text = repr(given) if type(given) is float else show(given)  # with all of its digits
        sentences = [say("For {key}, {value} is not right.", key=show(key), value=text)]
        if kind(wanted) is not _SAME_KIND.get(kind(given), kind(given)):
            sentences.append(kinds_differ(wanted, given))
        elif isinstance(given, tuple | list) and any(type(n) is int and n == 0 for n in given):
            sentences.append(say("Write 1,000 as `1000` or `1_000`."))
        return together(*sentences)

    def judge(self, answer: Answer, seconds: float = Limits.seconds) -> Verdict:
        return self.examine(answer, seconds)[0]

    def examine(self, answer: Answer, seconds: float) -> tuple[Verdict, list[BaseException]]:
        """The verdict, and all that the answer raised."""
        with standard_conditions():
            module = str(getattr(answer, "__module__", None))
            try:
                with time_limit(seconds), forbidden_calls(self.exercise, answer) as calls:
                    given = self.run(answer)
            except TooSlow as error:
                return Verdict(WRONG, explain(error, module)), [error]
            verdict = self.verdict_on(given, calls, module)
        ran = verdict.status == WRONG and not given[0].error
        if ran and not self.exercise.mutates and stubs.lacks_return(answer):
            message = say("Your function has no `return`, so its result is None.")
            verdict = replace(verdict, misconception=message, misconception_id=NO_RETURN_ID)
        return verdict, [outcome.error for outcome in given if outcome.error]

    def verdict_on(self, given: list[Outcome], calls: list[Call], module: str) -> Verdict:
        """Judge what `run` gave. `module` holds the answer, and `calls` are its forbidden ones."""
        exercise = self.exercise
        if stub := stubs.reached(given[0].error):
            return Verdict(WRONG if stub.answered else NOT_STARTED, stub.advice(exercise.name))
        if _blank(given[0].value):
            return Verdict(NOT_STARTED, say("Not started."))
        failed = [
            index
            for index, outcome in enumerate(given)
            if outcome.changed or not self._same(self.expected[index], outcome)
        ]
        if failed and exercise.unrepaired:
            planted = self.run(exercise.unrepaired)
            if self._matching_case(planted, given, list(range(len(given)))) is not None:
                headline = say("Not started: it still acts as the faulty code did.")
                return Verdict(NOT_STARTED, headline)
        if calls:
            headline = say(
                "Your answer calls {library}'s {function}. This exercise asks you to write that "
                "step yourself.",
                **calls[0]._asdict(),
            )
            return Verdict(WRONG, headline, self.heading)
        if not failed:
            return Verdict(PASSED, say("Passed."))
        if diagnosis := self._diagnose(given):
            mistake, index = diagnosis
            verdict = self._report(index, given[index], module, mistake.only)
            return replace(
                verdict,
                misconception=say(mistake.message),
                misconception_id=mistake.id,
                section=exercise.chapter.heading(mistake.section),
            )
        return self._report(failed[0], given[failed[0]], module)
