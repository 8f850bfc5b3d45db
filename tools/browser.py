"""Chromium, for the browser tests, the screenshots and the repaint benchmark."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from playwright.sync_api import Browser, Page, Request, sync_playwright

NAMES = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
)
PLACES = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
    "C:/Program Files (x86)/Microsoft/Edge/Application/msedge.exe",
)
VIEWS: dict[str, tuple[int, Literal["light", "dark"]]] = {
    "light": (1280, "light"),
    "dark": (1280, "dark"),
    "narrow": (375, "light"),
}
ARGUMENTS = [
    "--disable-gpu",
    # The tabs of one context share a process, with its fonts and its compiled scripts.
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
    # No other host can be reached. Blocking request by request would slow every page's load.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
LOCAL = ("file:", "data:", "blob:", "http://127.0.0.1:")
# A script for a page that nobody looks at. It is laid out and takes clicks, but is not painted.
TRANSPARENT = """document.adoptedStyleSheets.push(new CSSStyleSheet());
document.adoptedStyleSheets.at(-1).insertRule("html { opacity: 0 }");"""


def find_chromium() -> str | None:
    """The browser that `T2L_CHROMIUM` names, or else one on PATH or in its usual place."""
    found = [*map(shutil.which, NAMES), *(place for place in PLACES if Path(place).exists())]
    return os.environ.get("T2L_CHROMIUM") or next(filter(None, found), None)


@contextmanager
def launch() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=ARGUMENTS)
        yield browser
        browser.close()


def new_page(browser: Browser, view: str, faults: list[str], has_touch: bool = False) -> Page:
    """A watched page in a context of its own."""
    width, scheme = VIEWS[view]
    page = browser.new_page(
        viewport={"width": width, "height": 900},
        color_scheme=scheme,
        reduced_motion="reduce",
        has_touch=has_touch,
    )
    return watched(page, faults)


def watched(page: Page, faults: list[str]) -> Page:
    """`page`, which from now on adds its errors to `faults`. A request to another host is one."""

    def note_outside(request: Request) -> None:
        if not request.url.startswith(LOCAL):
            faults.append(f"outside request: {request.url}")

    page.on("request", note_outside)
    page.on("pageerror", lambda error: faults.append(f"error: {error.stack or error}"))
    page.on(
        "console",
        lambda m: (
            faults.append(f"console: {m.text} {m.location['url']}") if m.type == "error" else None
        ),
    )
    return page
