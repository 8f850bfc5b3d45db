"""A page of the site with one class of figure and nothing else to read.

It loads several times as fast as the chapter. It has the chapter's own markup round the figure, the
theme's styles and the book's own scripts. It is transparent, so a screenshot of it is blank.
test_pages.py loads pages whole.
"""

import re
from urllib.parse import urljoin

from lxml import html

from tools import ROOT
from tools.browser import TRANSPARENT
from tools.site import toc_pages

UNUSED_STYLES = re.compile(r"pygments|togglebutton|copybutton|thebe")
FILLED = "//article | //*[@id='pst-primary-sidebar' or @id='pst-secondary-sidebar']"
# All that a figure needs of the theme's scripts.
THEME = """document.documentElement.dataset.theme =
  matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";"""


def first_pages():
    """Each class of figure, with the first page that has it."""
    found = {}
    for page in toc_pages():
        source = next(ROOT.glob(f"{page}.*")).read_text(encoding="utf-8")
        for name in re.findall(r'(?:data-t2l-figure=\\"|\{t2l-figure\} )(\w+)', source):
            found.setdefault(name, page)
    return found


def _keep_only(hosts, element):
    """Remove from `element` all that is not one of `hosts`, or on the way to one."""
    on_the_way = {parent for host in hosts for parent in host.iterancestors()}
    element.text = None
    for child in list(element):
        child.tail = None
        if child in on_the_way:
            _keep_only(hosts, child)
        elif child not in hosts:
            element.remove(child)


def _is_needed(tag, others):
    """Whether a script or a link is of use, once the figures named in `others` are gone."""
    address = tag.get("src") or tag.get("href")
    if not address:
        return "DOCUMENTATION_OPTIONS" not in tag.text_content()
    if any(f"/{other}." in address for other in others):
        return False
    if tag.tag == "script":
        return "/t2l/" in address
    return tag.get("rel") == "stylesheet" and not UNUSED_STYLES.search(address)


def with_one_figure(page, name):
    """The HTML of the built file `page`, cut down to the figures of the class `name`."""
    root = html.document_fromstring(page.read_text(encoding="utf-8"))
    hosts = root.xpath("//*[@data-t2l-figure=$name]", name=name)
    assert hosts, f"{page.name} has no {name}"
    others = set(root.xpath("//@data-t2l-figure")) - {name}
    for part in root.xpath(FILLED):
        _keep_only(hosts, part)
    for icon in root.xpath("//*[contains(@class, 'fa-')]"):  # each would load the theme's icon font
        icon.drop_tree()
    for tag in root.xpath("//script | //link"):
        if not _is_needed(tag, others):
            tag.drop_tree()
    for tag in root.xpath("//script[@src] | //link | //img[@src]"):
        key = "href" if tag.tag == "link" else "src"
        tag.set(key, urljoin(page.as_uri(), tag.get(key)))
    root.head.append(html.fragment_fromstring(f"<script>{THEME}{TRANSPARENT}</script>"))
    return html.tostring(root, encoding="unicode", doctype="<!DOCTYPE html>")
