"""The folder of `--out`: one run at a time, each file whole or not at all, and nothing lost.

Its hidden folder holds the lock, a result for each notebook under each choice of settings, and the
hash of every report that was written. A report with another hash has been edited by a person.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from t2l.errors import Refusal
from t2l.grading.classroom import reports, whole_files
from t2l.grading.classroom.marking import GRADED, Result, Settings
from t2l.grading.classroom.submissions import Submission
from t2l.grading.judge.verdict import Fact, Mark, Verdict
from t2l.text.languages import LANGUAGES, in_language, language
from t2l.text.messages import say

_STATE = ".t2l"
_OF_A_ROSTER = ("gradebook.csv", "unmatched.csv")


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _result(stored: dict[str, Any]) -> Result:
    def verdict(fields: dict[str, Any]) -> Verdict:
        given = dict(fields)
        given["evidence"] = tuple((Fact(fact), text) for fact, text in fields["evidence"])
        return Verdict(**given)

    given = dict(stored)
    given["marks"] = tuple(Mark(**m | {"verdict": verdict(m["verdict"])}) for m in stored["marks"])
    given["notes"] = tuple(stored["notes"])
    return Result(**given)


def _stored(path: Path) -> Result | None:
    try:
        return _result(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, KeyError, TypeError):  # then it is graded again
        return None


class OutFolder:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self._state = path, path / _STATE
        self.set_aside: list[Path] = []  # the edited reports, under their new names
        self._settings = settings
        self._results = self._results_in(language())
        self._log = self._state / "written"
        self._written = set(self._log.read_bytes().split()) if self._log.exists() else set()

    def _results_in(self, code: str) -> Path:
        """A result holds its feedback's words, so each language has its own."""
        with in_language(code):
            settings = self._settings
            depends_on = [reports.provenance(settings), settings.exercises, reports.language()]
        return self._state / "results" / _hash(json.dumps(depends_on).encode())[:16]

    def has_other_language(self) -> bool:
        return not self._results.exists() and any(
            map(Path.exists, map(self._results_in, LANGUAGES))
        )

    def kept(self, submission: Submission) -> Result | None:
        """The result of these very bytes under the same settings, whatever the file was called."""
        result = _stored(self._results / f"{submission.sha256}.json")
        return replace(result, file=submission.file) if result else None

    def has_other_settings(self) -> bool:
        return not self._results.exists() and any(self._results.parent.glob("*/*.json"))

    def left_out(self, submissions: Sequence[Submission]) -> list[str]:
        """The files that an earlier run graded, and that are not among these."""
        hashes, files = {s.sha256 for s in submissions}, {s.file for s in submissions}
        others = [_stored(p) for p in self._results.glob("*.json") if p.stem not in hashes]
        return sorted({result.file for result in others if result} - files)

    def keep(self, result: Result) -> None:
        """Only marks are kept. A submission that got none has another try."""
        if result.status == GRADED:
            path = self._results / f"{result.sha256}.json"
            whole_files.write(path, json.dumps(asdict(result)), self._state / "draft")

    def write(self, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            path, data = self.path / name, whole_files.encoded(text)
            if (digest := _hash(data).encode()) not in self._written:
                # First, so that a report is never on the disk without its hash.
                whole_files.flush(self._log, "ab", b"\n" + digest)
                self._written.add(digest)
            if path.is_file() and path.read_bytes() == data:
                continue
            if path.is_file() and not self._is_ours(path):
                names = (path.with_stem(f"{path.stem}-edited-{n}") for n in count(1))
                self.set_aside.append(path.rename(next(p for p in names if not p.exists())))
            whole_files.write(path, text, self._state / "draft")

    def finish(self, texts: Mapping[str, str]) -> None:
        """Write these reports, and remove an earlier run's others, which no longer hold."""
        self.write(texts)
        feedback = [p for name in reports.OF_ONE for p in self.path.glob(f"students/*/{name}")]
        for path in (*feedback, *(self.path / name for name in _OF_A_ROSTER)):
            stale = path.is_file() and path.relative_to(self.path).as_posix() not in texts
            if stale and self._is_ours(path):
                path.unlink()
                if not any(path.parent.iterdir()):
                    path.parent.rmdir()

    def _is_ours(self, path: Path) -> bool:
        return _hash(path.read_bytes()).encode() in self._written


def _refuse_if_used(path: Path, resume: bool) -> None:
    ours = (path / _STATE).is_dir()
    if not path.is_dir():
        used = path.exists()
    else:
        reports_in_it = any(entry.name != _STATE for entry in path.iterdir())
        used = reports_in_it or any((path / _STATE).glob("results/*/*.json"))
    if used and not ours:
        raise Refusal(
            say("{folder} exists already, and is kept. Name a new or empty folder.", folder=path)
        )
    if used and not resume:
        raise Refusal(
            say(
                "{folder} exists already, and is kept. Add --resume to carry on in it, or name a "
                "new folder.",
                folder=path,
            )
        )


@contextlib.contextmanager
def opened(path: Path, settings: Settings, resume: bool) -> Iterator[OutFolder]:
    """The system takes the lock back however the process ends, so a kill leaves none behind."""
    if not (path / _STATE).is_dir():
        _refuse_if_used(path, resume)
        (path / _STATE).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / _STATE / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise Refusal(
            say(
                "Another run of t2l grade is using {folder}. Wait for it, or name a new folder.",
                folder=path,
            )
        ) from None
    with lock:
        _refuse_if_used(path, resume)
        yield OutFolder(path, settings)
