"""The released book, read from git's history."""

import io
import os
import subprocess
import zipfile
from functools import cache

import pytest

from tools import ROOT

COMMIT = "af95e51"


@cache
def files():
    """A `zipfile.Path` at the top of the release."""
    done = subprocess.run(["git", "archive", "--format=zip", COMMIT], cwd=ROOT, capture_output=True)
    if done.returncode:
        reason = f"This copy of the book has no commit {COMMIT} to compare with."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return zipfile.Path(io.BytesIO(done.stdout))


def notebooks(*folders):
    every = (path for folder in folders for path in (files() / folder).iterdir())
    return [path for path in every if path.suffix == ".ipynb"]
