"""The Chinese edition's files, beside their English twins."""

import json
import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from babel.messages.extract import extract_from_file
from bs4 import BeautifulSoup, SoupStrainer

from t2l import figures
from t2l.figures.kit.bundle import join
from t2l.figures.kit.catalogue import messages_of
from t2l.figures.kit.live import LiveFigure
from t2l.text.languages import translations
from tests.downloads import download_menu
from tests.sound_pages import assert_sound
from tools import audit, messages, site_launch, site_note
from tools.repository import Repository
from tools.site import toc_pages

PAGES = [*toc_pages(), "search", "genindex"]
HAN = re.compile("[一-鿿]")
REPOSITORY = Repository("https://github.com/made-up/book", "main")


@cache
def html_of(path):
    return path.read_text(encoding="utf-8")


def attributes(path, name):
    """Code on a page has its quotation marks escaped, so only tags match."""
    return re.findall(rf'(?<![\w-])(?:{name})="([^"]*)"', re.sub("<script>.*", "", html_of(path)))


@cache
def ids_of(path):
    return attributes(path, "id")


def soup_of(path, only=None):
    return BeautifulSoup(html_of(path), "html.parser", parse_only=only)


def test_each_page_has_its_twins_anchors_and_the_two_name_each_other(site):
    for name in PAGES:
        twins = {"en": site / f"{name}.html", "zh-CN": site / "zh" / f"{name}.html"}
        assert ids_of(twins["zh-CN"]) == ids_of(twins["en"]), name
        for tag, page in twins.items():
            html = html_of(page)
            assert f'<html lang="{tag}"' in html
            named = re.findall(r'rel="alternate" hreflang="(.*?)" href="(.*?)"', html)
            assert {tag: (page.parent / url).resolve() for tag, url in named} == twins
            (url,) = re.findall(r'class="t2l-switch" href="(.*?)"', html)
            assert {page, (page.parent / url).resolve()} == set(twins.values())
            assert ("t2lMessages" in html) == (tag == "zh-CN")


def test_every_link_leads_to_its_file_and_anchor_and_only_the_switch_to_english(site):
    broken, resolved = [], cache(lambda folder, path: (folder / unquote(path)).resolve())
    for name in PAGES:
        page = site / "zh" / f"{name}.html"
        for url in map(urlsplit, set(attributes(page, "href|src"))):
            if url.scheme:
                continue
            target = resolved(page.parent, url.path) if url.path else page
            anchor = "" if "?" in url.fragment else unquote(url.fragment)
            leaves = target.suffix == ".html" and not target.is_relative_to(site / "zh")
            arrives = target.is_file() and (not anchor or anchor in ids_of(target))
            if not arrives or (leaves and target != site / f"{name}.html"):
                broken.append((name, url.geturl()))
    assert broken == []


def test_the_editions_share_every_large_file_at_one_address(site):
    own = {path for path in (site / "zh").rglob("*") if path.is_file()}
    assets = {path.name for path in own if path.suffix not in (".html", ".ipynb", ".md")}
    assert assets == {
        *("chinese.css", "documentation_options.js", "translations.js"),
        *("search.js", "searchindex.js", "objects.inv", ".buildinfo"),
    }
    for name in PAGES:
        english, chinese = (attributes(f / f"{name}.html", "src") for f in (site, site / "zh"))
        wanted = {f"../{url}" for url in english if re.search("/t2l/(?!search)|mathjax", url)}
        assert wanted and wanted <= set(chinese), name


def test_nothing_round_the_article_is_in_english(site):
    names = {"English", "Ctrl", "Colab", "Binder", ".ipynb", ".md", ".pdf", "7. Logits"}
    for name in ("index", "search", "genindex", "chapters/07-logits", "exercises/07-logits"):
        soup = soup_of(site / "zh" / f"{name}.html")
        for part in soup.select("script, style, link, .cell_output, [data-t2l-figure], .highlight"):
            part.extract()
        for link in soup.select(".bd-links li a, .toc-entry, .prev-next-title"):  # pages' titles
            link.extract()
        keys = ("title", "aria-label", "placeholder", "alt", "data-bs-title")
        texts = [tag.get(key, "") for tag in soup.find_all(True) for key in keys]
        texts += [tag.get_text() for tag in soup.select("summary, .t2l-how-to-run p")]
        for article in soup.select("article"):
            article.extract()
        texts += soup.body.stripped_strings
        english = {t for t in texts if re.search("[A-Za-z]{2}", t) and not HAN.search(t)}
        assert english - names == set(), name


def test_the_contents_and_the_first_pages_note_are_in_chinese(site):
    soup = soup_of(site / "zh" / "index.html")
    captions = [caption.get_text() for caption in soup.select(".bd-links .caption-text")]
    assert len(captions) == 6 and all(map(HAN.search, captions))
    assert soup.select_one('.bd-links a[href="exercises/07-logits.html"]').get_text() == "练习"
    note = soup.select_one("article h1 + .t2l-edition-note").get_text()
    assert "由模型翻译" in note and "src/t2l/locale/zh/" in note and "docs/translating.md" in note
    assert "t2l-edition-note" not in html_of(site / "index.html")


def test_with_a_repository_the_note_links_to_it_and_colab_is_said_to_be_english(monkeypatch):
    monkeypatch.setenv("T2L_LANG", "zh")
    assert f'"{REPOSITORY.url}/tree/main/src/t2l/locale/zh/"' in site_note.note(REPOSITORY)
    page = "exercises/07-logits"
    urls = site_launch.services(REPOSITORY, page, [])
    box = site_launch._box(page, urls, {"pathto": lambda path, *_: path})
    own, download, colab = BeautifulSoup(box, "html.parser").select("p:not([class])")
    assert own.code.get_text() == "python run.py lab --lang zh"
    assert download.a["href"] == f"_sources/{page}.ipynb"
    assert "英文版" in colab.get_text() and colab.a["href"] == urls["Colab"]


def test_a_picture_shows_its_chinese_description(site):
    pages = [p for p in sorted(site.glob("zh/chapters/*.html")) if "/_images/" in html_of(p)]
    assert pages
    for page in pages:
        for picture in soup_of(page, SoupStrainer("article")).select('img[src*="_images/"]'):
            assert HAN.search(picture["alt"]), page.name
            assert picture.find_next(class_="t2l-caption").get_text() == picture["alt"]


def test_the_download_is_the_chinese_notebook_with_the_same_code(site):
    menu = download_menu(site / "zh" / "exercises" / "07-logits.html")
    assert menu["软件包（.whl）"].parent == menu["全书（.zip）"].parent == site / "downloads"

    def cells(path, kind):
        found = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in found if cell["cell_type"] == kind]

    chinese, english = menu[".ipynb"], site / "_sources" / "exercises" / "07-logits.ipynb"
    assert all(map(HAN.search, cells(chinese, "markdown")))
    language, _install, *code = cells(chinese, "code")
    assert 'os.environ["T2L_LANG"] = "zh"' in language and code == cells(english, "code")[1:]
    assert HAN.search(html_of(download_menu(site / "zh" / "index.html")[".md"]))


def test_a_script_gets_each_message_that_babel_finds_in_it_and_few_others(tmp_path):
    script = tmp_path / "figure.js"
    script.write_text(join(figures.Calculator._file("drawing.js"))[0], encoding="utf-8")
    found = (one for _, one, *_ in extract_from_file("javascript", script, messages.KEYWORDS))
    said = {text for one in found for text in ([one] if isinstance(one, str) else one)}
    known, picked = translations("zh", "messages/*"), messages_of(html_of(script), "zh")
    assert len(said & set(known)) > 100
    assert said & set(known) <= set(picked)
    assert all(map(str.isalpha, set(picked) - said))  # single words, which its code uses as keys


def test_a_figures_script_is_the_same_in_both_languages(monkeypatch):
    exported = (getattr(figures, name) for name in figures.__all__)
    live = [one for one in exported if isinstance(one, type) and issubclass(one, LiveFigure)]
    english = [figure._describe() for figure in live]
    monkeypatch.setenv("T2L_LANG", "zh")
    assert [figure._describe() for figure in live] == english


@pytest.mark.parametrize(
    "name", ["index", "chapters/11-flops-and-bytes", "chapters/calculator", "exercises/07-logits"]
)
def test_a_page_is_sound_and_has_every_message_that_it_says(open_page, name):
    page = open_page(f"zh/{name}")
    page.evaluate("""() => {
      const get = t2lMessages.get.bind(t2lMessages);
      globalThis.lacking = new Set();
      t2lMessages.get = (message) => get(message) ?? void lacking.add(message);
    }""")
    assert_sound(page)  # which draws each figure again, at a phone's width
    assert set(page.evaluate("[...lacking]")) & set(translations("zh", "messages/*")) == set()
    switch = page.locator(".t2l-switch").bounding_box()
    assert switch["x"] > 0 and switch["x"] + switch["width"] < 375 and switch["height"] >= 24


def test_a_box_takes_chinese_counts_and_a_refusal_names_what_is_on_show(open_figure):
    calculator = open_figure("zh/chapters/calculator", "Calculator")
    calculator.type(S="1.1万")
    assert calculator.root.locator('[name="S"]').get_attribute("aria-valuenow") == "11000"
    calculator.type(memory="很多")
    assert re.match("“设备显存（GiB）”.*很多", calculator.message())
    calculator.type(memory=80)
    calculator.choose("model", "custom")
    calculator.paste(config='{"a": "，", "model_type"："llama"}')
    assert "全角" in calculator.message() and "“：”" in calculator.message()


def test_the_cheat_sheet_fits_a_phone_and_one_page_of_paper(open_page):
    page = open_page("zh/chapters/cheat-sheet", "narrow")
    assert audit.layout_faults(page) == []
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
