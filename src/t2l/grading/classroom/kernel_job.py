"""What runs inside a submission's kernel: its statements one by one, and the judge between them.

Each step goes into a journal before it starts, so the grader knows which one ended a kernel.
"""

import __future__

import ast
import inspect
import linecache
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import asdict
from json import dumps, loads
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

import numpy as np
import psutil
import torch

from t2l.errors import Refusal
from t2l.grading.classroom import stand_ins
from t2l.grading.classroom.machine import Machine, ran_into_a_limit
from t2l.grading.classroom.moments import Finding, Schedule
from t2l.grading.classroom.originals import Originals
from t2l.grading.classroom.statements import Statement
from t2l.grading.course import assignment
from t2l.grading.judge import display
from t2l.grading.judge.causes import Cause
from t2l.grading.judge.faults import Transcript, cause_of, explain, own_lines, place, time_limit
from t2l.grading.judge.limits import Limits
from t2l.grading.judge.verdict import NOT_STARTED, WRONG, Verdict
from t2l.text.languages import in_language, language
from t2l.text.messages import say


class _Spent(Exception):
    """A failed step has left too little memory, so the other steps get a new kernel."""


class _Session:
    def __init__(self, job: dict[str, Any], journal: TextIO) -> None:
        self.job, self.journal, self.pid = job, journal, os.getpid()
        self.limits, self.code = Limits(**job["limits"]), "\n".join(job["cells"].values())
        self.statements = [Statement.from_json(statement) for statement in job["statements"]]
        course = assignment.load(Path(job["course"])) if job["course"] else assignment.BOOK
        if course.fingerprint != job["fingerprint"]:
            raise Refusal(say("{file} was changed during the grading.", file=job["course"]))
        # Before any of the notebook runs, so that nothing in it can change what is expected.
        present = [name for name in job["checks"] if name in self.code]
        self.exams = {name: course.examination(name, job["seed"]) for name in present}
        self.notebook = ModuleType("__main__")
        self.step, self.future_flags, self.skipped = "", 0, set[str]()
        self.prepare()
        names = {entry.name for entry in (*course.entries, *assignment.BOOK.entries)}
        self.schedule = Schedule(present, names, self.statements, vars(self.notebook))
        self.originals = Originals()
        self.machine = Machine(self.limits.memory_mib, self.code)

    def record(self, **event: Any) -> None:
        if os.getpid() != self.pid:  # the notebook forked
            os._exit(0)
        self.journal.write(dumps({"step": self.step, **event}) + "\n")
        self.journal.flush()

    def skip(self, command: str) -> None:
        if self.step not in self.skipped:
            self.skipped.add(self.step)
            self.record(skipped=display.shorten(command.strip(), 100))

    def prepare(self) -> None:
        stand_ins.install(self.notebook, self.code, self.skip)
        sys.modules["__main__"] = self.notebook
        for cell, source in self.job["cells"].items():
            lines = [line + "\n" for line in source.split("\n")]
            linecache.cache[f"<cell {cell}>"] = (len(source), None, lines, f"<cell {cell}>")
        for seed in (random.seed, np.random.seed, torch.default_generator.manual_seed):
            seed(self.job["seed"])

    @contextmanager
    def taking(self, step: str) -> Iterator[list[BaseException]]:
        """The block lists what the notebook's code raised."""
        self.step, crowded = step, self.machine.is_crowded()
        self.record(crowded=crowded)
        errors: list[BaseException] = []
        with redirect_stdout(Transcript()), redirect_stderr(Transcript()):
            yield errors
        if trouble := self.machine.trouble(errors):
            self.record(trouble=trouble)
        too_large = any(cause_of(error)[0] is Cause.TOO_LARGE for error in errors)
        if too_large and self.machine.memory_share() > 0.5:
            raise _Spent

    async def execute(self, statement: Statement) -> None:
        source, file = "\n" * (statement.line - 1) + statement.code, f"<cell {statement.cell}>"
        with self.taking(statement.key) as errors:
            try:
                flags = self.future_flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
                code = compile(source, file, "exec", flags, dont_inherit=True)
                self.future_flags |= code.co_flags & __future__.annotations.compiler_flag
                with time_limit(self.limits.seconds), self.machine.limited():
                    running = eval(code, vars(self.notebook))
                    if code.co_flags & inspect.CO_COROUTINE:
                        await running
                if self.machine.memory_share() > 1:  # outside Linux, the allocation does not fail
                    raise MemoryError
            except BaseException as error:
                errors.append(error)
                self.record(
                    fault=explain(error, "__main__", place(file, statement.line)),
                    unwritten=isinstance(error, NotImplementedError),
                    costly=ran_into_a_limit(errors),
                )

    def judge(self, name: str, answer: Any, step: str) -> Finding:
        """An error that none of the notebook's code had a part in is the grader's, and escapes."""
        if known := self.job["findings"].get(step):  # from an earlier kernel
            return Finding.from_json(known)
        with self.taking(step) as errors, self.originals.restored():
            try:
                with self.machine.limited():
                    verdict, raised = self.exams[name].examine(answer, self.limits.seconds)
            except BaseException as error:
                if not (own_lines(error, "__main__") or ran_into_a_limit([error])):
                    raise
                verdict, raised = Verdict(WRONG, explain(error, "__main__")), [error]
            errors += raised
            lacks_name = any(isinstance(error, NameError) for error in errors)
            finding = Finding(verdict, lacks_name, ran_into_a_limit(errors))
            self.record(**asdict(finding))
        return finding

    async def run(self) -> None:
        self.record(pid=self.pid, resident=psutil.Process().memory_info().rss)
        for statement in self.statements:
            if statement.code:
                await self.execute(statement)
            self.schedule.after(statement, self.judge)
        findings = self.schedule.findings()
        for name in self.job["checks"]:
            missing = say("Not started: the notebook has no function `{name}`.", name=name)
            self.step = name
            self.record(**asdict(findings.get(name) or Finding(Verdict(NOT_STARTED, missing))))


async def main(job_file: str) -> None:
    job = loads(Path(job_file).read_text(encoding="utf-8"))
    with (
        Path(job["journal"]).open("a", encoding="utf-8") as journal,
        in_language(language()),  # the instructor's, though a notebook may set the variable
        suppress(_Spent),
    ):
        await _Session(job, journal).run()
