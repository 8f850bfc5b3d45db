"""One submission, through as many kernels as it takes, and whose fault it is when one ends."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

from t2l.grading.classroom import kernel
from t2l.grading.classroom.moments import Finding
from t2l.grading.classroom.statements import Statement, split, used_by
from t2l.grading.classroom.submissions import Submission
from t2l.grading.classroom.watch import Run, exercise_in
from t2l.grading.course.assignment import Assignment
from t2l.grading.judge.causes import Cause, Place, describe
from t2l.grading.judge.limits import MOST_NOTES, MOST_RESTARTS, Limits
from t2l.grading.judge.verdict import PASSED, WRONG, Fact, Verdict
from t2l.text.messages import say, say_count, together


class Sitting:
    """A step that failed by its own fault is not taken again."""

    def __init__(self, submission: Submission, names: list[str]) -> None:
        self.submission, self.names = submission, names
        self.statements = [
            replace(statement, count=submission.counts.get(cell, 0))
            for cell, source in submission.code.items()
            for statement in split(cell, source)
        ]
        self.uses = {name: used_by(name, self.statements) for name in names}
        used = set[str]().union(*self.uses.values())
        self.scratch = {s.key for s in self.statements if not (s.plain or s.binds & used)}
        self.without_scratch = ""  # once it has to be left out, the note that says why
        # All of these are by step.
        self.faults = {s.key: s.error for s in self.statements if s.error}
        self.unwritten: set[str] = set()  # the faults that only ran into a blank exercise
        self.skipped: dict[str, str] = {}
        self.findings: dict[str, Finding] = {}
        self.troubles: dict[str, str] = {}  # what the machine did wrong
        self.kills: Counter[str] = Counter()

    def definitions(self, name: str) -> list[Statement]:
        return [statement for statement in self.statements if name in statement.defines]

    def place(self, statement: Statement) -> Place:
        lines = self.submission.code[statement.cell].split("\n")
        source = lines[min(statement.line, len(lines)) - 1].strip()[:100]
        return Place(statement.cell, statement.line, source)

    def job(self) -> dict[str, Any]:
        left_out = self.faults.keys() | (self.scratch if self.without_scratch else set())
        return {
            "cells": self.submission.code,
            "statements": [s.as_json() for s in self.statements if s.key not in left_out],
            "checks": [name for name in self.names if name not in self.findings],
            "findings": {step: asdict(finding) for step, finding in self.findings.items()},
        }

    async def run(self, course: Assignment, seed: int, limits: Limits) -> str:
        """Reach a verdict on every exercise, or return the reason why not."""
        settings = {
            "course": str(course.path or ""),
            "fingerprint": course.fingerprint,
            "seed": seed,
            "limits": asdict(limits),
        }
        seconds, restarts, failure = 0.0, 0, ""
        for _ in range(3 * MOST_RESTARTS + 2 * len(self.names)):
            run = await kernel.run_job(settings | self.job())
            if self.take(run):
                self.without_scratch = say(
                    "Scratch code left the answers too little memory or time, so it was left out."
                )
                continue
            if self.findings.keys() >= set(self.names):
                return self.trouble()
            # One failure is tried again: another kernel may have taken its port.
            if run.failure and failure:
                return together(say("The grader's kernel failed."), run.failure[:300])
            if run.ending is Cause.STARVED or self.kills.total() > MOST_RESTARTS:
                return describe(run.ending, None)
            if run.ending is Cause.OUT_OF_TIME and self.without_scratch:
                break
            failure = run.failure
            seconds += run.statement_seconds
            restarts += run.step in self.faults  # a statement ended the kernel
            if restarts >= MOST_RESTARTS or seconds > limits.notebook_seconds:
                self.without_scratch = say(
                    "The notebook crashed or hung too often, so only its definitions were run."
                )
        return say("Too many of the notebook's statements crash or hang.")

    def take(self, run: Run) -> bool:
        """Keep what a kernel found. True if it stops short, at a step that scratch code spoilt."""
        crowded = {event["step"] for event in run.events if event.get("crowded")} - self.scratch
        for event in [*run.events, *self.last_words(run)]:
            step = event["step"]
            if step in crowded and event.get("costly") and not self.without_scratch:
                return True
            if "fault" in event:
                self.faults[step] = event["fault"]
                if event.get("unwritten"):
                    self.unwritten.add(step)
            elif "skipped" in event:
                self.skipped[step] = event["skipped"]
            elif "trouble" in event:
                self.troubles[step] = event["trouble"]
            elif "verdict" in event:
                self.findings[step] = Finding.from_json(event)
        return False

    def last_words(self, run: Run) -> list[dict[str, Any]]:
        """The events that the last step could not write, if the notebook is why it ended."""
        step, ending, events = run.step, run.ending, list[dict[str, Any]]()
        ended = any(e["step"] == step and e.keys() & {"fault", "verdict"} for e in run.events)
        if ending is Cause.KILLED:
            self.kills[step] += 1
            if self.kills[step] == 1:
                return []
            events, ending = [{"trouble": describe(ending, None)}], Cause.CRASHED
        if ended or run.failure or ending is Cause.STARVED:
            return []
        if (name := exercise_in(step)) in self.names:
            where = next(map(self.place, reversed(self.definitions(name))), None)
            events.append(asdict(Finding(Verdict(WRONG, describe(ending, where)), costly=True)))
        for statement in (s for s in self.statements if s.key == step):
            if ending is Cause.OUT_OF_TIME and step not in self.scratch:
                return []  # the statements above it used the time up
            events.append({"fault": describe(ending, self.place(statement)), "costly": True})
            if ending is Cause.STUCK and statement.imports:
                events.append({"trouble": say("An import took longer than the time limit.")})
        return [{"step": step, **event} for event in events]

    def trouble(self) -> str:
        """What the machine did wrong, if that may be why an exercise has not passed."""
        for name in (name for name in self.names if self.verdict(name).status != PASSED):
            needed = self.uses[name] if self.findings[name].lacks_name else set()
            steps = {s.key for s in self.statements if s.binds & needed or name in s.defines}
            for step, trouble in self.troubles.items():
                if step in steps or exercise_in(step) == name:
                    cost = say("So `{name}` could not be judged.", name=name)
                    return together(
                        trouble, cost, self.faults.get(step, self.verdict(name).headline)
                    )
        return ""

    def verdict(self, name: str) -> Verdict:
        verdict, definitions = self.findings[name].verdict, self.definitions(name)
        if definitions and definitions[-1].key in self.faults:
            verdict = Verdict(WRONG, self.faults[definitions[-1].key])
        if len(definitions) > 1 and verdict.status != PASSED:
            last = say(
                "You defined `{name}` more than once. The last definition counts: cell {cell}, "
                "line {line}.",
                name=name,
                cell=definitions[-1].cell,
                line=definitions[-1].line,
            )
            verdict = replace(verdict, evidence=(*verdict.evidence, (Fact.DEFINITIONS, last)))
        return verdict

    def notes(self) -> tuple[str, ...]:
        answers = {s.key for name in self.names for s in self.definitions(name)[-1:]}
        to_note = self.faults.keys() - answers - self.unwritten
        notes = [self.without_scratch] if self.without_scratch else []
        for statement in self.statements:
            if command := self.skipped.get(statement.key):
                notes.append(
                    say(
                        "Shell commands and magics are not run: cell {cell}, line {line}: {code}",
                        cell=statement.cell,
                        line=statement.line,
                        code=command,
                    )
                )
            if statement.key in to_note:
                failed = say("A statement in cell {cell} failed.", cell=statement.cell)
                notes.append(together(failed, self.faults[statement.key]))
        if (more := len(notes) - MOST_NOTES) > 0:
            last = say_count("There is {n} more such note.", "There are {n} more such notes.", more)
            return (*notes[:MOST_NOTES], last)
        return tuple(notes)
