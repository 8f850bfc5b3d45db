"""Small copies of the book in git, for tests that act as a reader with a clone."""

import os
import shutil
import subprocess

from tools import ROOT
from tools.checks import QUICK_START

TOOLING = ("tools", "run.py", "conftest.py", "pyproject.toml", "requirements.txt", ".gitignore")


def import_path(book):
    """A PYTHONPATH on which the package is that of this copy."""
    return os.pathsep.join(map(str, [book / "src", QUICK_START]))


def git(folder, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *who, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def copy_of(folder, *names):
    """These files and folders of the book, which may be patterns."""
    for source in (path for name in names for path in ROOT.glob(name)):
        target = folder / source.relative_to(ROOT)
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
    return folder


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "An edition")


def clone_of(upstream):
    """Put `upstream` under git, and clone it into a folder with an awkward name."""
    git(upstream, "init", "--quiet")
    commit(upstream)
    git(upstream.parent, "clone", "--quiet", upstream.name, "课程 book")
    return upstream.parent / "课程 book"


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")
