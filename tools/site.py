"""Build the site, or a few of its pages."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tools import ROOT


def toc_pages() -> list[str]:
    """The pages of `_toc.yml`, in order, such as `chapters/07-logits`."""
    toc = (ROOT / "_toc.yml").read_text(encoding="utf-8")
    return re.findall(r"(?:root|file): ([\w/-]+)", toc)


def _jupyter_book(folder: Path, *options: str | Path, chinese: bool = False) -> int:
    start = "from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-c", start, "build", ROOT, "--path-output", folder, "-q", *options]
    env = os.environ | ({} if chinese else {"T2L_ENGLISH_ONLY": "1"})
    done = subprocess.run(
        list(map(str, command)), cwd=ROOT, env=env, capture_output=True, encoding="utf-8"
    )
    said = done.stdout + done.stderr if done.returncode else done.stderr
    print(re.sub(r"\x1b\[[\d;]*m", "", said), end="", file=sys.stderr)
    return done.returncode


def prepare_model() -> None:
    """Fetch and export what runs in the page, or say why it cannot be had."""
    from t2l.site.page_model.parts import gathered

    with gathered() as parts:
        for reason in parts.reasons:
            print(reason)


def build(folder: Path = ROOT, strict: bool = False) -> int:
    """Build both editions into `folder/_build/html`.

    A strict build starts clean, and fails on a warning.
    """
    prepare_model()  # the build would do this too, but with its progress out of sight
    print("Building the site.", flush=True)
    folder = folder.resolve()
    if not strict:
        return _jupyter_book(folder, chinese=True)
    for part in ("html", ".doctrees"):
        shutil.rmtree(folder / "_build" / part, ignore_errors=True)
    return _jupyter_book(folder, "--warningiserror", "--keep-going", chinese=True)


def build_pages(folder: Path, pages: Sequence[str], chinese: bool = False) -> int:
    """Build only these pages, named as in `_toc.yml`. Links to the others give warnings.

    With `chinese`, they are built under `zh/` too.
    """
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    entries = "".join(f"  - file: {page}\n" for page in pages[1:])
    toc = f"format: jb-book\nroot: {pages[0]}\n" + (f"chapters:\n{entries}" if entries else "")
    (folder / "_toc.yml").write_text(toc, encoding="utf-8")
    return _jupyter_book(folder, "--toc", folder / "_toc.yml", "--all", chinese=chinese)


if __name__ == "__main__":
    os.environ.pop("T2L_LANG", None)  # the model's files serve both editions
    if "--model-only" in sys.argv:
        prepare_model()
    else:
        sys.exit(build(strict="--strict" in sys.argv))
