"""Build some pages, list their faults, and take screenshots in light, dark and at 375 px."""

import argparse
import shutil
import sys
from pathlib import Path

from playwright.sync_api import FloatRect, Page

from t2l.text.languages import CHINESE, ENGLISH, LANGUAGES
from tools import ROOT, audit, browser, site

SLICE = 1500  # pixels of the page in each picture
FLOATING = ".bd-header-article, #pst-back-to-top, #pst-skip-link"


def _photograph(page: Page, folder: Path, view: str) -> None:
    """The article from top to bottom in slices, and each figure alone."""
    page.add_style_tag(content=f"{FLOATING} {{ display: none !important }}")
    box = page.locator("article").first.bounding_box()
    assert box
    page.set_viewport_size({"width": page.evaluate("innerWidth"), "height": SLICE})
    for number, top in enumerate(range(0, int(box["y"] + box["height"]), SLICE), 1):
        page.evaluate("top => scrollTo({ top, behavior: 'instant' })", top)
        clip = FloatRect(x=box["x"], y=0, width=box["width"], height=SLICE)
        page.screenshot(path=folder / f"{view}-page-{number}.png", clip=clip)
    for number, figure in enumerate(page.locator("[data-t2l-figure]").all(), 1):
        name = figure.get_attribute("data-t2l-figure")
        figure.screenshot(path=folder / f"{view}-figure-{number}-{name}.png")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python run.py look", description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path, help="such as chapters/07-logits.ipynb")
    parser.add_argument(
        "--views", nargs="*", choices=list(browser.VIEWS), default=list(browser.VIEWS)
    )
    parser.add_argument("--lang", choices=LANGUAGES, default=ENGLISH, help="the edition to look at")
    args = parser.parse_args()
    if missing := [path for path in args.pages if not path.is_file()]:
        parser.error(f"there is no {missing[0]}")
    pages = [path.resolve().relative_to(ROOT).with_suffix("").as_posix() for path in args.pages]
    folder = ROOT / "_build" / "look" / pages[0].replace("/", "-")
    if site.build_pages(folder, pages, chinese=args.lang == CHINESE):
        return 1
    if args.lang == CHINESE:
        pages = [f"{CHINESE}/{page}" for page in pages]
    print(f"T2L_SITE={folder / '_build' / 'html'}")
    faults: list[str] = []
    passed: set[str] = set()
    with browser.launch() as chromium:
        for name in pages:
            pictures = folder / name.replace("/", "-")
            shutil.rmtree(pictures, ignore_errors=True)
            for view in args.views:
                page = browser.new_page(chromium, view, faults)
                page.goto((folder / "_build" / "html" / f"{name}.html").as_uri())
                page.evaluate("() => window.MathJax?.startup?.promise")
                found = audit.layout_faults(page) + audit.contrast_faults(page, passed)
                _photograph(page, pictures, view)
                found += audit.markup_faults(page)
                faults += [f"{name}, {view}: {fault}" for fault in found]
                page.close()
            print(pictures, *sorted(path.name for path in pictures.glob("*.png")))
    print(*faults or ["No faults found."], sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
