"""The two files that make the site enough by itself: the package's wheel, and a zip of the book."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tools import ROOT
from tools.address import addressed, stored_form
from tools.exercises import blank, holds_answers, read
from tools.package_note import Notebook
from tools.repository import named_in
from tools.site import toc_pages

BOOK = "tokens-to-logits"
# With the pages of `_toc.yml`, these are the book. Whatever else is in its folder is the reader's.
FILES = (
    ".gitattributes",
    ".gitignore",
    "LICENSE",
    "README.md",
    "README.zh.md",
    "_toc.yml",
    "conftest.py",
    "deno.json",
    "pyproject.toml",
    "requirements.txt",
    "run.py",
)
FOLDERS = (".ci", ".github", "benchmarks", "binder", "docs", "src", "tests", "tools")


def wheel(folder: Path) -> Path:
    (built,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    return Path(built)


def unanswered(path: Path) -> Notebook:
    """A stored notebook. An exercise that somebody has typed into is made afresh."""
    if path.parent.name != "exercises" or not holds_answers(path):
        return read(path)
    notebook = blank(read(path.parents[1] / "solutions" / path.name))
    notebook["metadata"]["t2l"] = {"generated": ""}  # `addressed` fills it in
    return notebook


def _plain_files() -> Iterator[Path]:
    yield from (ROOT / name for name in FILES)
    yield from filter(Path.is_file, (ROOT / f"{page}.md" for page in toc_pages()))
    for folder in FOLDERS:
        for path in sorted((ROOT / folder).rglob("*")):
            parts = path.relative_to(ROOT / folder).parts
            hidden = any(part.startswith(".") or part == "__pycache__" for part in parts)
            if path.is_file() and not hidden and path.suffix != ".ipynb":
                yield path


def _add_text(archive: zipfile.ZipFile, name: str, text: str) -> None:
    """With the date and the permissions of the file that it stands for."""
    entry = zipfile.ZipInfo.from_file(ROOT / name, f"{BOOK}/{name}", strict_timestamps=False)
    archive.writestr(entry, text, archive.compression)


def book(folder: Path, config: str) -> Path:
    """Zip the book, with `config` as its `_config.yml`."""
    repository, target = named_in(config), folder / f"{BOOK}.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        _add_text(archive, "_config.yml", config)
        for path in _plain_files():
            archive.write(path, BOOK / path.relative_to(ROOT))
        for name in (f"{page}.ipynb" for page in toc_pages()):
            if (ROOT / name).is_file():
                notebook = addressed(unanswered(ROOT / name), repository)
                _add_text(archive, name, stored_form(notebook))
    return target
