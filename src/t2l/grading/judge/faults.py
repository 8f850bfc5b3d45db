"""Stop a learner's code when it runs too long, and say where and why it failed."""

import ctypes
import io
import linecache
import re
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from t2l.grading.judge.display import shorten
from t2l.grading.judge.verdict import TOO_LARGE


class TooSlow(BaseException):
    """Not an `Exception`, so that a learner's `except Exception` does not swallow it."""


class Transcript(io.StringIO):
    """Stands in for standard output, and keeps only the start of what is printed."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, 400 - self.tell())])
        return len(text)


def _importing(thread: int) -> bool:
    stack = traceback.walk_stack(sys._current_frames()[thread])
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in stack)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `TooSlow` in the block once it has used this much processor time.

    Processor time gives the same verdict on a busy machine. Imports are free, since one that is
    cut short leaves its package broken. A thread does the watching, as Windows has no alarm signal.
    """
    target, finished = threading.get_ident(), threading.Event()

    def throw(error: ctypes.py_object | None) -> None:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(target), error)

    def watch() -> None:
        used, before = 0.0, time.process_time()
        while not finished.wait(0.05):
            now = time.process_time()
            used += 0 if _importing(target) else now - before
            before = now
            if used > seconds and not finished.is_set():
                throw(ctypes.py_object(TooSlow))
                used = seconds - 0.5  # throw again soon, in case a bare `except` caught it

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def cause(error: BaseException) -> str:
    """What happened, worded to follow "It" or "Your answer"."""
    text = shorten(str(error.msg if isinstance(error, SyntaxError) else error), 300)
    if isinstance(error, TooSlow):
        return "ran past the time limit (an endless loop?)"
    if isinstance(error, SystemExit):
        return "tried to exit Python"
    if isinstance(error, MemoryError) or re.search("can't allocate|not enough memory", text):
        return TOO_LARGE
    if isinstance(error, SyntaxError):
        return f"has a syntax error ({text})"
    return f"raised {type(error).__name__}" + (f": {text.rstrip('.')}" if text else "")


def place(filename: str, line: int) -> str:
    """A line of a notebook, with its text. The grader compiles cell 5 as the file `<cell 5>`."""
    where = f"{filename[1:-1]}, line {line}" if filename.startswith("<cell ") else f"line {line}"
    source = shorten(linecache.getline(filename, line).strip(), 100)
    return f"{where}: {source}" if source else where


def own_lines(error: BaseException, module: str) -> list[tuple[str, int]]:
    """The lines of the learner's module that were running, the outermost first."""
    return [
        (frame.f_code.co_filename, line or frame.f_code.co_firstlineno)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == module
    ]


def explain(error: BaseException, module: str, otherwise: str = "") -> str:
    """The cause, and the last line of the learner's module that was running, if there was one."""
    steps = own_lines(error, module)
    if isinstance(error, TooSlow) and steps:
        return f"{cause(error)}, at {place(*_outer_loop(steps))}"
    where = place(*steps[-1]) if steps else otherwise
    return f"{cause(error)}, at {where}" if where else f"{cause(error)}."


def _outer_loop(steps: list[tuple[str, int]]) -> tuple[str, int]:
    """The outermost loop that was running. The exact line at which it stopped varies by run."""
    for filename, line in steps:
        found, depth = None, sys.maxsize
        for number in range(line, 0, -1):
            text = linecache.getline(filename, number)
            indent = len(text) - len(text.lstrip())
            if text.strip() and not text.lstrip().startswith("#") and indent < depth:
                depth = indent
                if re.match(r"\s*(while|for)\b", text):
                    found = number
        if found:
            return filename, found
    return steps[-1]
