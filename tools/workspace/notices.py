"""Tell the learner what an update kept or moved: in the terminal, and on a page in JupyterLab."""

import re
from pathlib import Path
from urllib.parse import quote

from t2l.text.messages import say, to_say
from tools.files import write_whole
from tools.workspace import copies

PAGE = "updates.md"
ADVICE = to_say(
    "Where the book has a newer one, its tasks may have changed, and the checks follow the newer. "
    "Copy your answers over if you like: `t2l grade` counts each exercise once, at its best mark. "
    "Links open the file with the plain name. To give that name to the newer one, rename yours, "
    "and run `python run.py lab` again."
)


def link(copy: Path) -> str:
    """A link from the top of the workspace to a copy in one of its folders."""
    name = f"{copy.parent.name}/{copy.name}"
    return f"[{name}]({quote(name)})"


def publish(notices: list[str], work: Path) -> bool:
    """Print the notices, and keep their page in step. Returns whether any of them is new."""
    for notice in notices:
        print(re.sub(r"\[(.*?)\]\(\S*\)", r"work/\1", notice).replace("`", ""))
    page = work / PAGE
    if not copies.may_replace(page):
        return False
    before = page.read_text(encoding="utf-8") if page.exists() else ""
    if not notices:
        page.unlink(missing_ok=True)
        return False
    items = "".join(f"- {notice}\n" for notice in notices)
    title = say("Your work and the book's updates")
    onward = say("On to [chapter 1]({address}).", address="chapters/01-the-whole-trip.ipynb")
    text = f"# {title}\n\n{items}\n{say(ADVICE)}\n\n{onward}\n"
    write_whole(page, copies.stamped_page(text))
    return any(notice not in before for notice in notices)
