"""The site's own scripts and styles, which lie in `_static/t2l/`."""

from pathlib import Path

from sphinx.application import Sphinx


def save(app: Sphinx, files: dict[str, str]) -> None:
    """Do this before a page names them, and Sphinx ends their addresses with a checksum."""
    folder = Path(app.outdir, "_static", "t2l")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
