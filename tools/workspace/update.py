"""Bring the copies up to date: refresh the untouched, and put a newer one beside a changed one."""

import itertools
import re
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path

from t2l.text.messages import say
from tools.files import write_whole
from tools.workspace import copies, language, strays
from tools.workspace.notices import link


def _newer_copies(copy: Path) -> list[Path]:
    name = re.compile(rf"{re.escape(copy.stem)} \(newer( \d+)?\){re.escape(copy.suffix)}")
    return sorted(path for path in copy.parent.glob("*") if name.fullmatch(path.name))


def _fingerprints(path: Path) -> copies.Fingerprints:
    return copies.fingerprints(path.read_bytes() if path.is_file() else b"", path.suffix)


def _update(copy: Path, fresh: bytes, original: str | None = None) -> Iterator[str]:
    """`original` is the fingerprint of the book's own file, which answers brought in still have."""
    marks = copies.fingerprints(fresh, copy.suffix)
    edition = marks.generated
    if copies.may_replace(copy) and _fingerprints(copy) != marks:
        write_whole(copy, fresh)
    is_current = _fingerprints(copy).generated in (edition, original or edition)
    for spare in filter(copies.may_replace, _newer_copies(copy)):
        if is_current or _fingerprints(spare).generated != edition:
            spare.unlink()
    if is_current:
        return
    newer = next((p for p in _newer_copies(copy) if _fingerprints(p).generated == edition), None)
    if newer is None:
        names = (copies.beside(copy, "newer", number) for number in itertools.count(1))
        newer = next(filter(copies.may_replace, names))
    if copies.may_replace(newer) and _fingerprints(newer) != marks:
        write_whole(newer, fresh)
    if not _fingerprints(newer).untouched:  # the learner has gone on in the newer one
        return
    links = {"file": link(copy), "newer": link(newer)}
    if _fingerprints(copy).now is None:
        yield say("{file} cannot be read, and is kept as it is. A fresh copy is {newer}.", **links)
    else:
        yield say("You changed {file}, so it is kept. The book has a newer one: {newer}.", **links)


def _reword_the_rest(folder: Path, prose: dict[str, dict[str, language.Cell]]) -> None:
    """Copies that were typed in, duplicated or renamed. Its name says which page to try first."""
    for path in sorted(folder.glob("*.ipynb")):
        own = [cells for stem, cells in prose.items() if path.name.startswith(stem)]
        language.reword(path, ChainMap(*own, *prose.values()))


def update(root: Path) -> list[str]:
    """Make or refresh `root/work`. Returns what the learner should be told, in Markdown."""
    notices = list(strays.bring_in(root))
    for folder in copies.FOLDERS:
        prose: dict[str, dict[str, language.Cell]] = {}
        for source in sorted([*(root / folder).glob("*.ipynb"), *(root / folder).glob("*.md")]):
            data, copy = source.read_bytes(), root / "work" / folder / source.name
            marks = copies.fingerprints(data, source.suffix)
            name = f"{folder}/{source.name}"
            if marks.now is None:
                notices.append(
                    say(
                        "The book's own `{name}` is damaged, perhaps by a conflict in git, and was "
                        "not copied. `git checkout HEAD -- {name}` puts it right.",
                        name=name,
                    )
                )
            elif source.suffix == ".md":
                notices += _update(copy, copies.of_page(data, name))
            elif folder != "exercises" or marks.untouched:  # answers there are no new edition
                fresh = copies.translated(copies.of_notebook(data, folder), name)
                notices += _update(copy, fresh, marks.generated)
                prose[source.stem] = language.prose_of(fresh)
        _reword_the_rest(root / "work" / folder, prose)
    return notices
