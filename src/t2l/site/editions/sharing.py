"""Put the Chinese pages under `zh/`, with only those files that the English edition lacks.

Scripts are among the shared files, so each page gets the messages that its scripts can say.
"""

import filecmp
import json
import re
import shutil
from functools import cache
from pathlib import Path

from t2l.figures.kit.catalogue import messages_of
from t2l.text.languages import CHINESE

SHARED = ("_static", "_images", "downloads")

_ADDRESS = re.compile(rf'(href|src)="((?:\.\./)*)((?:{"|".join(SHARED)})/[^"?]+)(\?[^"]*)?"')
_OUR_SCRIPT = re.compile(r'src="([./]*_static/t2l/\w+\.js)')


def _is_shared(name: Path, staged: Path, site: Path) -> bool:
    twin = site / name
    return name.parts[0] in SHARED and twin.is_file() and filecmp.cmp(staged / name, twin, False)


def _with_shared_files(html: str, english: str, edition: Path) -> str:
    """An address ends in the English page's checksum, so that a browser fetches the file once."""
    checksums = {name: checksum for _, _, name, checksum in _ADDRESS.findall(english)}

    def address(found: re.Match[str]) -> str:
        attribute, up, name, _ = found.groups()
        if (edition / name).exists():
            return found[0]
        return f'{attribute}="../{up}{name}{checksums.get(name, "")}"'

    return _ADDRESS.sub(address, html)


@cache
def _said_by(script: Path) -> dict[str, str]:
    return messages_of(script.read_text(encoding="utf-8"), CHINESE)


def _with_messages(html: str, folder: Path) -> str:
    """They come before any script, since a module may speak as it loads."""
    messages: dict[str, str] = {}
    for script in _OUR_SCRIPT.findall(html):
        messages |= _said_by((folder / script).resolve())
    entries = json.dumps(list(messages.items()), ensure_ascii=False).replace("<", r"\u003c")
    catalogue = f"<script>globalThis.t2lMessages = new Map({entries});</script>"
    return html.replace("</title>", f"</title>\n{catalogue}", 1)


def publish(staged: Path, site: Path) -> None:
    """Move what is the Chinese build's own from `staged` into the English `site`."""
    edition = site / CHINESE
    shutil.rmtree(edition, ignore_errors=True)
    names = [path.relative_to(staged) for path in staged.rglob("*") if path.is_file()]
    own = [name for name in names if not _is_shared(name, staged, site)]
    for name in own:
        (edition / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staged / name, edition / name)
    for name in own:
        if name.suffix == ".html" and name.parts[0] not in SHARED:
            page, english = edition / name, (site / name).read_text(encoding="utf-8")
            html = _with_shared_files(page.read_text(encoding="utf-8"), english, edition)
            page.write_text(_with_messages(html, page.parent), encoding="utf-8")
