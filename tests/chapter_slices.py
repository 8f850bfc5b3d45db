"""Run, in one IPython, the code of each chapter that a choice of text, model or language reaches.

The rest, such as training from scratch, is the same for any choice, and nbval runs it.

    python -m tests.chapter_slices model chapters/*.ipynb
"""

import ast
import gc
import json
import re
import symtable
import sys
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SOURCES = {  # the code through which each choice enters a chapter
    "text": re.compile(r"book\.SENTENCE"),
    "language": re.compile(r"except \w+ as |\.(message|notes|verdict)\b"),  # the package's words
    "model": re.compile(
        r"book\.(SENTENCE|load)|\b(load_(model|tokenizer|merges)|fetch|from_pretrained)\(|TokenCutter"
    ),
}


@dataclass
class Statement:
    cell: int
    source: str
    reads: set
    sets: set
    alters: set  # as in `model.load_state_dict(...)` or `x[0] = 1`
    may_raise: bool


def _globals_read(table):
    own = {s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global()}
    return own.union(*map(_globals_read, table.get_children()))


def _altered(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return set()
    targets = [n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store)]
    calls = [n.value for n in ast.walk(node) if isinstance(n, ast.Expr)]
    names = set()
    for part in [*targets, *(c.func for c in calls if isinstance(c, ast.Call))]:
        root = part
        while isinstance(root, ast.Attribute | ast.Subscript | ast.Call):
            root = root.func if isinstance(root, ast.Call) else root.value
        if root is not part and isinstance(root, ast.Name):
            names.add(root.id)
    return names


def statements(path):
    found, imported, functions = [], set(), {}
    for number, cell in enumerate(json.loads(path.read_bytes())["cells"]):
        code = "".join(cell["source"]) if cell["cell_type"] == "code" else ""
        for node in ast.parse(code).body:
            source = ast.unparse(node)
            table = symtable.symtable(source, "<cell>", "exec")
            imported |= {s.get_name() for s in table.get_symbols() if s.is_imported()}
            sets = {s.get_name() for s in table.get_symbols() if s.is_local()}
            reads = _globals_read(table) | (sets if isinstance(node, ast.AugAssign) else set())
            if isinstance(node, ast.For):
                reads -= {n.id for n in ast.walk(node.target) if isinstance(n, ast.Name)}
            reads = reads.union(*(functions.get(name, ()) for name in reads))
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                functions[node.name] = reads  # it reads them again whenever it is called
            may_raise = "raises-exception" in cell["metadata"].get("tags", [])
            found.append(
                Statement(number, source, reads, sets, _altered(node) - imported, may_raise)
            )
    return found


def reached(every, source):
    """The statements that depend on the choice, and those that they need."""
    chosen, touched = set(), set()
    for place, one in enumerate(every):
        if one.reads & touched or source.search(one.source):
            chosen.add(place)
            touched |= one.sets | one.alters
        else:
            touched -= one.sets
    cells = {every[place].cell for place in chosen}  # there a model may be altered by another name
    chosen |= {place for place, one in enumerate(every) if one.cell in cells and one.alters}
    before = None
    while chosen != before:
        before, needed = set(chosen), set()
        mentioned = set().union(*(every[place].reads for place in chosen))
        for place, one in reversed(list(enumerate(every))):
            # A function may call one that is defined below it.
            called = one.source.startswith("def ") and one.sets & mentioned
            if place in chosen or called or (one.sets | one.alters) & needed:
                chosen.add(place)
                needed = (needed - one.sets) | one.reads
    return [every[place] for place in sorted(chosen)]


def do_nothing_twice(choice):
    """Read the model's files once, time each job once, and import torch once for all the ranks."""
    from t2l import book
    from tests import forked_ranks
    from tools import timed_once

    read = cache(book.load_model)
    book.load_model = lambda name: deepcopy(read(name))  # a chapter may alter its model
    book.load_tokenizer = cache(book.load_tokenizer)
    timed_once.install()
    if sys.platform == "linux" and choice != "language":  # only torchrun says how a rank died
        forked_ranks.install()


def main(choice, *paths):
    from IPython.core.interactiveshell import InteractiveShell
    from matplotlib import pyplot

    do_nothing_twice(choice)
    shell = InteractiveShell.instance()
    gc.freeze()  # or each reset would search all of torch for garbage
    for path in map(Path, paths):
        print(f"=== {path.stem}")
        shell.reset()
        for one in reached(statements(path), SOURCES[choice]):
            if not shell.run_cell(one.source, store_history=True).success and not one.may_raise:
                sys.exit(f"{path.name} stops in cell {one.cell}:\n{one.source}")
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            figure.canvas.draw()
            pyplot.close(figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
