"""A learner's copy of a page. Each carries a fingerprint, which tells whether it was changed."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from t2l.grading.classroom.submissions import fingerprint
from t2l.grading.course import notebooks
from t2l.text.languages import ENGLISH, in_language, language
from t2l.text.messages import say
from tools.package_note import other_cells

FOLDERS = ("chapters", "exercises", "solutions")

_STAMP = re.compile(r"\n<!-- generated (\w+)(?: from (\w+))? -->\s*\Z")
_DIRECTIVE = re.compile(r"^```\{t2l-([\w-]+)\} (\w+)\n```$", re.MULTILINE)


@dataclass(frozen=True)
class Fingerprints:
    """The first two are of the English, whatever language the copy is in."""

    generated: str | None  # of what the copy held when it was made
    now: str | None  # None if it cannot be read
    translation: str | None = None  # of the words that it was given, if they are not English

    @property
    def untouched(self) -> bool:
        """Running a notebook and saving it leaves it untouched. Typing in it does not."""
        return self.now is not None and self.now == self.generated


def fingerprints(data: bytes, suffix: str = ".ipynb") -> Fingerprints:
    try:
        if suffix == ".md":
            text = data.decode("utf-8-sig").replace("\r\n", "\n")
            stamp, now = _STAMP.search(text), fingerprint([_STAMP.sub("", text)])
            if stamp and stamp[2]:
                return Fingerprints(stamp[2], stamp[2] if now == stamp[1] else now, stamp[1])
            return Fingerprints(stamp[1] if stamp else None, now)
        notebook = json.loads(data)
        made, now = notebook["metadata"].get("t2l", {}), notebooks.fingerprint(notebook)
        return Fingerprints(made.get("generated"), now, made.get("translation"))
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


def stamped_page(text: str, english: str | None = None) -> bytes:
    origin = f" from {fingerprint([english])}" if english else ""
    return f"{text}\n<!-- generated {fingerprint([text])}{origin} -->\n".encode()


def _without_sphinx(directive: re.Match[str]) -> str:
    kind, name = directive.groups()
    if kind == "cheat-sheet":
        from t2l.site.cheat_sheet import table_html

        return table_html(name)
    code = f"from t2l.figures import {name}\n\n{name}()"
    advice = say("In JupyterLab, run this in any notebook to get the figure:")
    return f"{advice}\n\n```python\n{code}\n```"


def of_page(data: bytes, page: str) -> bytes:
    """A Markdown page in the reader's language, without what only the site can show."""
    text = data.decode().replace("\r\n", "\n")
    with in_language(ENGLISH):
        english = _DIRECTIVE.sub(_without_sphinx, text)
    if language() == ENGLISH:
        return stamped_page(english)
    from t2l.translation.standalone import page_for_jupyter

    translated = page_for_jupyter(text, page, language())
    return stamped_page(_DIRECTIVE.sub(_without_sphinx, translated), english)


def _stored(notebook: notebooks.Notebook) -> bytes:
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def of_notebook(data: bytes, folder: str, generated: str | None = None) -> bytes:
    """A notebook, without the cells that install the package, which the workspace has."""
    notebook = json.loads(data)
    notebook["cells"] = other_cells(notebook)
    notebook["metadata"]["t2l"] = {
        "generated": generated or notebooks.fingerprint(notebook),
        # Chapters and solutions define what the exercises ask for, and must earn no points.
        "for_reading": folder != "exercises",
    }
    return _stored(notebook)


def translated(copy: bytes, page: str) -> bytes:
    """A fresh copy of a notebook, in the reader's language."""
    if language() == ENGLISH:
        return copy
    from t2l.translation.standalone import for_jupyter

    notebook = for_jupyter(json.loads(copy), page, language())
    notebook["metadata"]["t2l"]["translation"] = fingerprint([json.dumps(notebook["cells"])])
    return _stored(notebook)
