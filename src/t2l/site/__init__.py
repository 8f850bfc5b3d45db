"""The Sphinx extension that makes the book's figures live on the static site."""

import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from t2l.site import (
    cheat_sheet,
    editions,
    glossary,
    inline_code,
    links,
    live_figures,
    offline,
    search,
    solutions,
)

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.config import Config


def _checksum(package: Path) -> int:
    """Changes with the package's code and data. Sphinx then forgets the pages that it has read."""
    files = sorted(f for f in package.rglob("*") if f.is_file() and f.suffix != ".pyc")
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def _add_templates(_app: "Sphinx", config: "Config") -> None:
    config.templates_path = [*config.templates_path, str(Path(__file__).parent / "templates")]


def setup(app: "Sphinx") -> dict[str, Any]:
    editions.setup(app)  # first, since it settles the language
    parts = live_figures, cheat_sheet, glossary, inline_code, links, solutions, offline, search
    for part in parts:
        part.setup(app)
    app.connect("config-inited", _add_templates)
    version = _checksum(Path(__file__).parents[1])
    return {"env_version": version, "parallel_read_safe": True, "parallel_write_safe": False}
