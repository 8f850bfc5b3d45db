"""Give a row to each student who handed in something, but no notebook to grade."""

from collections.abc import Hashable, Mapping
from pathlib import PurePosixPath

from t2l.grading.classroom.matching import Match
from t2l.grading.classroom.names import shared_folders, without_ending
from t2l.grading.classroom.search import Search
from t2l.grading.classroom.submissions import Submission
from t2l.text.messages import listed, say

# What students send in a notebook's place. Other files count only if it is known whose they are.
_IN_ITS_PLACE = (".py", ".pdf", ".html", ".htm", ".doc", ".docx", ".rar", ".7z", ".gz", ".tar")


def _row(files: list[str], for_reading: list[str]) -> Submission:
    if copies := [file for file in files if file in for_reading]:
        problem = say("It is a copy of a chapter or of the solutions. Hand in the exercises.")
        return Submission(copies[0], problem=problem, no_notebook=True)
    problem = say(
        "No notebook was handed in, only {files}. Hand in the .ipynb file itself.",
        files=listed(PurePosixPath(file).name for file in files[:5]),
    )
    return Submission(files[0], problem=problem, no_notebook=True)


def without_notebook(search: Search, matches: Mapping[str, Match]) -> list[Submission]:
    """Where no name says whose a file is, a folder is one student's, and so is a bare name."""
    found = [submission.file for submission in search.submissions]
    in_its_place = [file for file in search.ignored if file.lower().endswith(_IN_ITS_PLACE)]
    shared = shared_folders(found + in_its_place)

    def known(file: str) -> Hashable:
        return matches[file].student or matches[file].origin.account

    def place(file: str) -> str:
        top, *below = file.split("/")[shared:] or [file]
        return top if below or top.lower().endswith(".zip") else without_ending(top)

    served = {*map(known, found), *map(place, found)}
    waiting: dict[Hashable, list[str]] = {}
    for file in dict.fromkeys([*in_its_place, *search.for_reading, *search.ignored]):
        owner = known(file) or (place(file) if file in in_its_place else None)
        if owner is not None and owner not in served:
            waiting.setdefault(owner, []).append(file)
    return [_row(files, search.for_reading) for files in waiting.values()]
