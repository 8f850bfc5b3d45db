"""Set the repository's address in _config.yml, and in the install cell of every notebook."""

import argparse
import sys
from pathlib import Path

import nbformat

from tools import ROOT, Stop
from tools.exercises import fingerprint, holds_answers, read
from tools.files import write_whole
from tools.package_note import Notebook, with_note
from tools.repository import EXAMPLE, Repository, named_in, with_address
from tools.site import toc_pages


def stored_form(notebook: Notebook) -> str:
    return nbformat.v4.writes(nbformat.from_dict(notebook)) + "\n"


def addressed(notebook: Notebook, repository: Repository | None) -> Notebook:
    """With the note for this repository. A blank exercise is still known to be blank."""
    notebook = with_note(notebook, repository)
    if "generated" in notebook["metadata"].get("t2l", {}):
        notebook["metadata"]["t2l"]["generated"] = fingerprint(notebook)
    return notebook


def _replace(path: Path, text: str) -> bool:
    """Write it whole or not at all, and say whether it changed."""
    if path.read_text(encoding="utf-8") == text:
        return False
    write_whole(path, text.encode())
    return True


def _update(path: Path, repository: Repository | None) -> bool:
    name = f"{path.parent.name}/{path.name}"
    if path.parent.name == "exercises" and holds_answers(path):
        raise Stop(
            f"{name} has been edited, so it was kept. "
            "`python run.py lab` moves what was typed into work/; then run this again."
        )
    try:
        notebook = addressed(read(path), repository)
    except (ValueError, KeyError, TypeError):
        raise Stop(f"{name} cannot be read as a notebook, so it was kept.") from None
    return _replace(path, stored_form(notebook))


def set_address(pasted: str | None, root: Path = ROOT) -> int:
    config = (root / "_config.yml").read_text(encoding="utf-8")
    if pasted is not None:
        config = with_address(config, pasted)
    repository = named_in(config)
    _replace(root / "_config.yml", config)
    changed, status = 0, 0
    for path in filter(Path.is_file, (root / f"{page}.ipynb" for page in toc_pages())):
        try:
            changed += _update(path, repository)
        except Stop as reason:
            print(f"run.py: {reason}", file=sys.stderr)
            status = 2
    if repository:
        print(f"Notebooks install the package from {repository.url}, branch {repository.branch}.")
    else:
        print("No address is set, so notebooks install the package from the site's .whl file.")
    print(f"Notebooks changed: {changed}.")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(prog="python run.py address", description=__doc__)
    about = f"such as {EXAMPLE}; without it, the notebooks follow _config.yml"
    parser.add_argument("url", nargs="?", metavar="URL", help=about)
    try:
        return set_address(parser.parse_args().url)
    except (Stop, OSError) as reason:
        print(f"run.py: {reason}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
