"""What a reader takes from the site, and the ways in which its notebooks are run elsewhere."""

import html
import re
import shutil
from pathlib import Path

WIDGET = "application/vnd.jupyter.widget-view+json"


def download_menu(page):
    """The files of a page's download menu, by the words on their buttons."""
    (menu,) = re.findall(r"(?s)dropdown-download-buttons.*?</ul>", page.read_text("utf-8"))
    links = re.findall(r'(?s)<a href="([^"]*)".*?btn__text-container">([^<]*)', menu)
    return {html.unescape(text): (page.parent / url).resolve() for url, text in links}


def save(file, folder):
    folder.mkdir(exist_ok=True)
    return Path(shutil.copy(file, folder))


def outputs(cells, kind):
    """All that these cells show as this MIME type."""
    shown = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    return [data[kind] for data in shown if kind in data]


def verdicts(cells):
    """The text that each `t2l.check` cell shows."""
    checks = [cell for cell in cells if "".join(cell["source"]).startswith("t2l.check(")]
    assert checks
    return ["".join(outputs([cell], "text/plain")[0]) for cell in checks]
