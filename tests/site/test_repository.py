"""What a reader can take from the site. tests/system/test_zip.py builds one with an address."""

import zipfile

import pytest

from tests.downloads import download_menu
from tools.repository import named_in
from tools.site import toc_pages

PAGE = "exercises/07-logits"


def clicked(page, link):
    with page.context.expect_event("download") as started:
        link.click()
    return started.value


def test_every_page_offers_the_package_and_the_book_and_hides_the_install_cell(site):
    for name in toc_pages():
        menu = download_menu(site / f"{name}.html")
        assert menu["Package (.whl)"].is_file() and menu["Whole book (.zip)"].is_file(), name
        html = (site / f"{name}.html").read_text(encoding="utf-8")
        assert "find_spec" not in html and "git+ADDRESS" not in html, name
        assert "data-download" not in html, name
        assert ("t2l-how-to-run" in html) == name.startswith("exercises/"), name


@pytest.mark.parametrize("view", ["light", "narrow"])
def test_the_download_menu_gives_the_package(open_page, view):
    page = open_page(PAGE, view)
    page.get_by_role("button", name="Download this page").click()
    wheel = clicked(page, page.get_by_role("link", name="Package (.whl)"))
    assert wheel.suggested_filename.endswith("-py3-none-any.whl")
    with zipfile.ZipFile(wheel.path()) as files:
        assert "t2l/__init__.py" in files.namelist()


def test_an_exercise_page_says_how_to_run_it(open_page):
    page = open_page(PAGE)
    box = page.locator(".t2l-how-to-run")
    assert "python run.py lab" in box.inner_text()
    with zipfile.ZipFile(clicked(page, box.get_by_role("link", name="the book")).path()) as files:
        assert f"tokens-to-logits/{PAGE}.ipynb" in files.namelist()
    box.get_by_role("link", name="Set-up").click()
    page.wait_for_url("**/chapters/setup.html")


def test_the_buttons_appear_only_with_an_address(site):
    with zipfile.ZipFile(site / "downloads" / "tokens-to-logits.zip") as files:
        repository = named_in(files.read("tokens-to-logits/_config.yml").decode())
    on_github = repository is not None and repository.host == "github.com"
    html = (site / f"{PAGE}.html").read_text(encoding="utf-8")
    assert ("colab.research.google.com" in html) == on_github
