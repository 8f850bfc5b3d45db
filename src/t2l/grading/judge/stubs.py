"""Tell a blank exercise from an answer that still holds the blank's `raise NotImplementedError`.

Python compiles nothing that follows a `raise`, so this reads the source.
"""

import ast
import dis
import inspect
import linecache
import tokenize
import traceback
import warnings
from dataclasses import dataclass
from types import CodeType

from t2l.grading.exercise import Answer
from t2l.grading.judge.attempt import LIBRARIES
from t2l.text.messages import say, together


@dataclass(frozen=True)
class Stub:
    """A function that ran into its own `raise NotImplementedError`."""

    function: str
    line: int
    answered: bool = False  # whether it holds any other code
    returns: bool = True  # whether that code can give its result once the line has gone

    def advice(self, exercise: str) -> str:
        if self.answered:
            stops = say(
                "`{function}` stops at `raise NotImplementedError`, on line {line}.",
                function=self.function,
                line=self.line,
            )
            if self.returns:
                return together(stops, say("Delete that line."))
            return together(stops, say("Delete that line, and `return` your result."))
        if self.function in (exercise, f"{exercise}.__init__"):
            return say("Not started.")
        if self.function.startswith(f"{exercise}."):
            return say("Not finished: `{function}` is not written yet.", function=self.function)
        return say(
            "Not started: it needs `{function}`, which is not written yet.", function=self.function
        )


def _definition(code: CodeType) -> ast.FunctionDef | None:
    """The function's syntax, with its own line numbers. None for a lambda, or with no source."""
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    try:
        block = "".join(inspect.getblock(lines))
        indented = block[:1].isspace()
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"if True:\n{block}" if indented else block)
    except (SyntaxError, ValueError, tokenize.TokenError):
        return None
    added_lines = 1 if indented else 0
    ast.increment_lineno(tree, code.co_firstlineno - 1 - added_lines)
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return next((node for node in functions if node.name == code.co_name), None)


def _does_nothing(node: ast.stmt) -> bool:
    """A docstring, `...` or `pass`."""
    constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return constant or isinstance(node, ast.Pass)


def _returns(node: ast.AST) -> bool:
    """Whether it gives a result. What the functions inside it return does not count."""
    return isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) or any(
        _returns(part)
        for part in ast.iter_child_nodes(node)
        if not isinstance(part, ast.FunctionDef)
    )


def lacks_return(answer: Answer) -> bool:
    definition = _definition(answer.__code__) if inspect.isfunction(answer) else None
    return definition is not None and not _returns(definition)


def reached(error: BaseException | None) -> Stub | None:
    """The stub that raised this error, if one did. PyTorch raises `NotImplementedError` too."""
    if not isinstance(error, NotImplementedError):
        return None
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    code = frame.f_code
    raised_here = dis.opname[code.co_code[frame.f_lasti]] in ("RAISE_VARARGS", "RERAISE")
    if not raised_here or frame.f_globals.get("__name__", "").partition(".")[0] in LIBRARIES:
        return None
    name, definition = code.co_qualname.rpartition("<locals>.")[2], _definition(code)
    if definition is None:
        return Stub(name, line)
    body = [node for node in definition.body if not _does_nothing(node)]
    if not any(isinstance(node, ast.Raise) and node.lineno == line for node in body):
        return None  # in a branch, it is the learner's own way to say that a case is missing
    answered = not all(isinstance(node, ast.Raise) for node in body)
    return Stub(name, line, answered, code.co_name == "__init__" or _returns(definition))
