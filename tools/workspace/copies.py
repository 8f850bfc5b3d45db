"""A learner's copy of a page. Each carries a fingerprint, which tells whether it was changed."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from t2l.grading.classroom.submissions import fingerprint
from tools.exercises import sources
from tools.package_note import other_cells

FOLDERS = ("chapters", "exercises", "solutions")

_STAMP = re.compile(r"\n<!-- generated (\w+) -->\s*\Z")
_DIRECTIVE = re.compile(r"^```\{t2l-([\w-]+)\} (\w+)\n```$", re.MULTILINE)


@dataclass(frozen=True)
class Fingerprints:
    generated: str | None  # of what the copy held when it was made
    now: str | None  # None if it cannot be read

    @property
    def untouched(self) -> bool:
        """Running a notebook and saving it leaves it untouched. Typing in it does not."""
        return self.now is not None and self.now == self.generated


def fingerprints(data: bytes, suffix: str = ".ipynb") -> Fingerprints:
    try:
        if suffix == ".md":
            text = data.decode("utf-8-sig").replace("\r\n", "\n")
            stamp = _STAMP.search(text)
            return Fingerprints(stamp[1] if stamp else None, fingerprint([_STAMP.sub("", text)]))
        notebook = json.loads(data)
        generated = notebook["metadata"].get("t2l", {}).get("generated")
        return Fingerprints(generated, fingerprint(sources(notebook)))
    except (ValueError, KeyError, TypeError, AttributeError):
        return Fingerprints(None, None)


def may_replace(path: Path) -> bool:
    """Whether nothing of the learner's would be lost by writing to this path."""
    if path.is_symlink() or path.is_dir():
        return False
    return not path.exists() or fingerprints(path.read_bytes(), path.suffix).untouched


def beside(path: Path, word: str, number: int) -> Path:
    """`07-logits (newer).ipynb`, and after it `07-logits (newer 2).ipynb`."""
    return path.with_stem(f"{path.stem} ({word}{f' {number}' if number > 1 else ''})")


def stamped_page(text: str) -> bytes:
    return f"{text}\n<!-- generated {fingerprint([text])} -->\n".encode()


def _without_sphinx(directive: re.Match[str]) -> str:
    kind, name = directive.groups()
    if kind == "cheat-sheet":
        from t2l.site.cheat_sheet import table_html

        return table_html(name)
    code = f"from t2l.figures import {name}\n\n{name}()"
    return f"In JupyterLab, run this in any notebook to get the figure:\n\n```python\n{code}\n```"


def of_page(data: bytes) -> bytes:
    """A Markdown page, without the directives that only the site can show."""
    return stamped_page(_DIRECTIVE.sub(_without_sphinx, data.decode().replace("\r\n", "\n")))


def of_notebook(data: bytes, folder: str, generated: str | None = None) -> bytes:
    """A notebook, without the cells that install the package, which the workspace has."""
    notebook = json.loads(data)
    notebook["cells"] = other_cells(notebook)
    notebook["metadata"]["t2l"] = {
        "generated": generated or fingerprint(sources(notebook)),
        # Chapters and solutions define what the exercises ask for, and must earn no points.
        "for_reading": folder != "exercises",
    }
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()
