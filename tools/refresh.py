"""Run notebooks and store their outputs in the form that the site and nbval expect."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from tools import ROOT, Stop, reference
from tools.package_note import other_cells, with_note
from tools.repository import named_in

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"},
}


def _clean(notebook: NotebookNode) -> None:
    """Drop all that would differ from one run to the next, or that only a live kernel can use."""
    notebook.metadata = nbformat.from_dict(METADATA)
    notebook.nbformat_minor = 5
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        for key in ("execution", "jupyter", "lines_to_next_cell", "trusted"):
            cell.metadata.pop(key, None)
        if {"remove-input", "hide-input"} & set(cell.metadata.get("tags", [])):
            cell.metadata.jupyter = {"source_hidden": True}
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET_VIEW, None)
            if output.output_type == "error":  # a traceback names this machine's folders
                output.traceback = [f"{output.ename}: {output.evalue}"]


def execute(notebook: NotebookNode, folder: Path) -> None:
    """Run the notebook in `folder`, and leave it with clean outputs and its install cell."""
    repository = named_in((ROOT / "_config.yml").read_text(encoding="utf-8"))
    notebook.cells = other_cells(notebook)
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(
        notebook,
        kernel_name="python3",
        resources=resources,
        timeout=900,
        coalesce_streams=True,
        store_widget_state=False,
    ).execute(stderr=subprocess.DEVNULL)
    _clean(notebook)
    notebook.cells = nbformat.from_dict(with_note(notebook, repository)).cells


def refresh(path: Path, draft: Path | None) -> None:
    notebook = jupytext.read(draft) if draft else nbformat.read(path, as_version=4)
    try:
        execute(notebook, path.parent)
    except CellExecutionError as error:
        lines = re.sub(r"\x1b\[[\d;]*m", "", str(error)).splitlines()
        shown = "\n".join(lines if len(lines) < 70 else [*lines[:55], "...", *lines[-12:]])
        raise Stop(f"{shown}\n{path.name} failed, and is left as it was.") from None
    nbformat.write(notebook, path)
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", str(path)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python run.py refresh", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="default: chapters and solutions")
    parser.add_argument(
        "--from", dest="draft", type=Path, help="take the cells from this jupytext file"
    )
    args = parser.parse_args()
    if args.draft and len(args.paths) != 1:
        parser.error("--from goes with exactly one notebook")
    if difference := reference.difference():
        raise Stop(f"outputs are stored from the reference setting alone, and here {difference}.")
    everything = [*ROOT.glob("chapters/*.ipynb"), *ROOT.glob("solutions/*.ipynb")]
    for path in args.paths or sorted(everything):
        print(path.parent.name, path.name, sep="/", flush=True)
        refresh(path.resolve(), args.draft)


if __name__ == "__main__":
    try:
        main()
    except Stop as stop:
        print(f"run.py: {stop}", file=sys.stderr)
        sys.exit(2)
