"""Bring in a learner's work from outside the workspace's folders.

It may lie directly in `work/`, in the book's tracked notebooks, or in the stash that git asks for
when such a notebook stands in the way of a pull.
"""

import itertools
import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from t2l.text.messages import say, to_say
from tools.files import write_whole
from tools.workspace import copies
from tools.workspace.notices import link

RECORD = ".brought-in"  # so that what the learner has since deleted does not come back

_FROM_THE_BOOK = to_say("What you typed in the book's own `{name}` is now in {copy}.")
_FROM_A_STASH = to_say("What you typed in `{name}`, which git has stashed, is now in {copy}.")


def _git(root: Path, *arguments: str) -> bytes | None:
    """What git prints, or None if it fails or is not there, as for a book that came as a zip."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True)
    return None if done.returncode else done.stdout


def _changed_notebooks(root: Path, *commits: str) -> list[str]:
    patterns = [f"{folder}/*.ipynb" for folder in copies.FOLDERS]
    options = ["--name-only", "--relative", "--diff-filter=M", "-z"]
    listed = _git(root, "diff", *options, *commits, "--", *patterns) or b""
    return listed.decode().split("\0")[:-1]


def _saved_by_jupyter(data: bytes) -> bool:
    """The book stores its notebooks with no version of Python, which Jupyter always writes."""
    return "version" in json.loads(data)["metadata"].get("language_info", {})


class _Collector:
    def __init__(self, root: Path) -> None:
        self.root, self.work = root, root / "work"
        # Later, a changed chapter is an author's edit, since a learner has copies to change.
        self.first_start = not (self.work / "chapters").exists()

    def is_learners(self, name: str, data: bytes) -> bool:
        marks = copies.fingerprints(data)
        if marks.now is None:
            return False
        if name.startswith("exercises/"):
            return not marks.untouched or _saved_by_jupyter(data)
        return self.first_start and _saved_by_jupyter(data)

    def keep(self, name: str, data: bytes, commit: str, notice: str) -> Iterator[str]:
        """Save a notebook in the workspace, once, if anything was typed in it since `commit`."""
        folder = name.partition("/")[0]
        if folder != "exercises":
            before = copies.of_notebook(
                _git(self.root, "show", f"{commit}:./{name}") or b"", folder
            )
            data = copies.of_notebook(data, folder, copies.fingerprints(before).generated)
        marks, record = copies.fingerprints(data), self.work / RECORD
        known = record.read_text("ascii").split() if record.exists() else []
        if marks.untouched or marks.now in known:
            return
        usual = self.work / name
        others = (copies.beside(usual, "earlier", number) for number in itertools.count(1))
        target = next(filter(copies.may_replace, itertools.chain([usual], others)))
        write_whole(target, data)
        write_whole(record, "\n".join([*known, str(marks.now)]).encode())
        yield say(notice, name=name, copy=link(target))

    def from_top_of_work(self) -> Iterator[str]:
        for source in sorted((self.root / "exercises").glob("*.ipynb")):
            old, new = self.work / source.name, self.work / "exercises" / source.name
            if old.is_file() and not old.is_symlink() and copies.may_replace(new):
                new.parent.mkdir(exist_ok=True)
                old.replace(new)
                if not copies.may_replace(new):
                    yield say(
                        "Your answers in `work/{name}` have moved to {copy}.",
                        name=old.name,
                        copy=link(new),
                    )

    def from_tracked_files(self) -> Iterator[str]:
        changed = _changed_notebooks(self.root, "HEAD")
        exercises = [f"exercises/{path.name}" for path in self.root.glob("exercises/*.ipynb")]
        for name in sorted({*changed, *exercises}):
            data = (self.root / name).read_bytes()
            if self.is_learners(name, data):
                yield from self.keep(name, data, "HEAD", _FROM_THE_BOOK)
                if name in changed:  # or it would stand in the way of the next pull
                    _git(self.root, "checkout", "HEAD", "--", name)

    def from_stashes(self) -> Iterator[str]:
        for stash in (_git(self.root, "stash", "list", "--format=%H") or b"").decode().split():
            for name in _changed_notebooks(self.root, f"{stash}^", stash):
                data = _git(self.root, "show", f"{stash}:./{name}") or b""
                if self.is_learners(name, data):
                    yield from self.keep(name, data, f"{stash}^", _FROM_A_STASH)


def bring_in(root: Path) -> Iterator[str]:
    """Yields a notice for each notebook that was brought in."""
    collector = _Collector(root)
    yield from collector.from_top_of_work()
    yield from collector.from_tracked_files()
    yield from collector.from_stashes()
