"""Generate exercises/ from solutions/, or hand a set of them out to a class."""

import argparse
import copy
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Notebook = dict[str, Any]

_BLOCK = re.compile(r"^( *)# BEGIN SOLUTION\n.*?^ *# END SOLUTION$", re.MULTILINE | re.DOTALL)
_VALUE = re.compile(r'^( *(?:"[^"\n]*": |\w+ = |return )).*?(,?)  # SOLUTION$', re.MULTILINE)


class CannotWrite(Exception):
    """One line that says why a file was left as it is."""


def read(path: Path) -> Notebook:
    return json.loads(path.read_text(encoding="utf-8-sig"))


def sources(notebook: Notebook) -> list[str]:
    return ["".join(cell["source"]) for cell in notebook["cells"]]


def fingerprint(notebook: Notebook) -> str:
    from t2l.grading.classroom import submissions

    return submissions.fingerprint(sources(notebook))


def is_solution(cell: dict[str, Any]) -> bool:
    return "solution" in cell["metadata"].get("tags", [])


def blank(solutions: Notebook) -> Notebook:
    """The notebook without its answers, their explanations, or any output."""
    notebook = copy.deepcopy(solutions)
    notebook["cells"] = [cell for cell in notebook["cells"] if not is_solution(cell)]
    for cell, source in zip(notebook["cells"], sources(notebook), strict=True):
        if cell["cell_type"] == "code":
            source = _BLOCK.sub(r"\1raise NotImplementedError  # your code goes here", source)
            source = _VALUE.sub(r"\1...\2", source)
            if marker := re.search(r".*#\s*(BEGIN|END)?\s*SOLUTION.*", source):
                raise CannotWrite(f"This marker is misspelt or has no partner: {marker[0].strip()}")
            cell.update(outputs=[], execution_count=None)
        cell["source"] = re.sub(r"\A# Solutions\b", "# Exercises", source)
    return notebook


def holds_answers(path: Path) -> bool:
    """Whether anything was typed into a generated notebook since it was generated."""
    try:
        notebook = read(path)
        return fingerprint(notebook) != notebook["metadata"].get("t2l", {}).get("generated")
    except (ValueError, KeyError, TypeError):
        return True


def _keep_answers(path: Path) -> None:
    if path.exists() and holds_answers(path):
        raise CannotWrite(
            f"exercises/{path.name} has been edited, so it was kept. "
            "`python run.py lab` moves what was typed into work/; then run this again."
        )


def generate(name: str, root: Path = ROOT) -> None:
    """Write exercises/NAME.ipynb, with the outputs that a learner sees before starting."""
    import nbformat

    from tools.refresh import execute

    source, target = (root / folder / f"{name}.ipynb" for folder in ("solutions", "exercises"))
    if not source.is_file():
        raise CannotWrite(f"There is no solutions/{source.name}.")
    notebook = nbformat.from_dict(blank(read(source)))
    target.parent.mkdir(exist_ok=True)
    _keep_answers(target)
    execute(notebook, target.parent)
    _keep_answers(target)  # Jupyter may have saved it meanwhile
    notebook.metadata["t2l"] = {"generated": fingerprint(notebook)}
    target.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def hand_out(names: list[str], folder: Path, root: Path = ROOT) -> None:
    """Fill a new folder with blank exercises, and the chapters that their feedback links to."""
    if folder.exists():
        raise CannotWrite(f"{folder} exists already. Name a new folder.")
    paths = [root / "exercises" / f"{name}.ipynb" for name in names]
    for path in paths:
        if not path.is_file():
            raise CannotWrite(f"There is no exercises/{path.name}.")
        if holds_answers(path):
            raise CannotWrite(f"exercises/{path.name} has been edited, and may hold answers.")
    if folder.resolve().is_relative_to((root / "chapters").resolve()):
        raise CannotWrite(f"{folder} is inside chapters/, which is to be copied. Name another.")
    shutil.copytree(root / "chapters", folder / "chapters", ignore=shutil.ignore_patterns(".*"))
    (folder / "exercises").mkdir()
    for path in paths:
        shutil.copyfile(path, folder / "exercises" / path.name)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python run.py exercises", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="such as 07; by default, all")
    parser.add_argument("--hand-out", type=Path, metavar="DIR", help="copy a set for a class")
    args = parser.parse_args()
    known = sorted(path.stem for path in (ROOT / "solutions").glob("*.ipynb"))
    names = [
        next((name for name in known if name.startswith(wanted)), wanted)
        for wanted in (Path(name).stem.zfill(2) for name in args.names)
    ] or known
    failed = False
    for batch in [names] if args.hand_out else [[name] for name in names]:
        try:
            if args.hand_out:
                hand_out(batch, args.hand_out)
            else:
                generate(batch[0])
            print("Wrote", args.hand_out or f"exercises/{batch[0]}.ipynb")
        except (CannotWrite, OSError) as reason:
            print(reason, file=sys.stderr)
            failed = True
    return 2 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
