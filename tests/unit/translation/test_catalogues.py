"""Each translation is held to its source, and the catalogues to each other and to the glossary."""

import re
import shutil
from collections import defaultdict

import pytest
from babel.messages.catalog import Catalog

from t2l.text import languages
from t2l.text.captions import SLOT
from t2l.text.languages import translations
from t2l.translation import prose
from tests.translated_book import markdown_of_the_book
from tools import ROOT
from tools.translations import __main__ as command
from tools.translations import catalogues
from tools.translations.faults import faults

NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in catalogues.FOLDER.glob("*/*.po"))
ENGLISH = "A **token** of `[B,S]` costs $2H$, or 7 billion in [chapter 3](03.ipynb#Rows). Two do."
CHINESE = "`[B,S]` 的一个**词元**要花 $2H$，在[第 3 章](03.ipynb#Rows)里是 70 亿。2 个也一样。"
# Other names that Chinese writers give to the glossary's ideas.
RIVALS = "令牌 词符 词汇表 标记器 分词工具 隐状态 隐层状态 批量大小 批大小 推测解码 前向传递"


def test_every_translation_keeps_the_numbers_code_maths_links_and_slots_of_its_source():
    assert len(NAMES) > 80
    assert [fault for name in NAMES for fault in catalogues.faulty(name)] == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("70 亿", "7 亿", "lacks the number 7000000000"),
        ("2 个", "5 个", "adds the number 5"),
        ("`[B,S]`", "`[S,B]`", "lacks the code [B,S]"),
        ("$2H$", "$H$", "lacks the maths 2H"),
        ("#Rows", "#行", "lacks the links 03.ipynb#Rows"),
        ("**词元**", "**词元（token）**", "bold"),
        ("一个", "一個", "simplified"),
        ("第 3 章", "第3章", "needs a space"),
    ],
)
def test_a_departure_from_the_source_is_named(old, new, said):
    assert faults(ENGLISH, CHINESE, is_markdown=True) == []
    assert said in "; ".join(faults(ENGLISH, CHINESE.replace(old, new), is_markdown=True))


@pytest.mark.parametrize(
    ("chinese", "said"),
    [
        ("{大小} 不是 [B,S]，请用 --fit。", "lacks the slot size"),
        ("{size} 不是 [S,B]，请用 --fit。", "lacks the shape [B,S]"),
        ("{size} 不是 [B,S]，请用 --fix。", "lacks the code --fit"),
        ("{size} 不是 [B,S]}，请用 --fit。", "brace"),
    ],
)
def test_a_departure_in_a_message_is_named(chinese, said):
    assert said in "; ".join(faults("{size} is not [B,S]. Use --fit.", chinese, is_markdown=False))


def test_what_is_looked_up_across_files_has_one_translation():
    for folder in ("messages/", "captions/"):
        found = defaultdict(set)
        for name in (name for name in NAMES if name.startswith(folder)):
            for english, chinese in translations("zh", name).items():
                if folder == "captions/":  # whose slots match any text, whatever their names
                    english, chinese = SLOT.sub("{}", english), SLOT.sub("{}", chinese)
                found[english].add(chinese)
        assert {english: all_ for english, all_ in found.items() if len(all_) > 1} == {}


def test_a_diagnosis_names_a_section_as_the_chapter_does():
    said = translations("zh", "messages/*")
    pairs = [
        (said[heading], translations("zh", f"pages/{page.split('/')[-1]}").get(heading))
        for page, text in markdown_of_the_book()
        for heading in prose.headings(text)
        if heading in translations("zh", f"messages/{page.split('/')[-1]}")
    ]
    assert len(pairs) > 100
    assert [pair for pair in pairs if pair[1] not in (pair[0], None)] == []


def glossary():
    text = (ROOT / "chapters" / "glossary.md").read_text(encoding="utf-8")
    for english, chinese in re.findall(r"(?m)^\| \*\*(.*?)\*\* \| (.*?) \|", text):
        for name in english.replace("*", "").lower().split(", "):
            yield name, re.split("[，；]", re.sub("（.*?）", "", chinese))


def test_a_term_is_introduced_by_the_glossarys_name_with_the_english_beside_it():
    terms, introduced, wrong = dict(glossary()), 0, []
    for page in (ROOT / "chapters").glob("*.ipynb"):
        for english, chinese in translations("zh", f"pages/{page.stem}").items():
            for term in terms.keys() & set(re.findall(r"\*\*(.+?)\*\*", english.lower())):
                introduced += 1
                given = chinese.lower()
                bold = " ".join(re.findall(r"\*\*(.+?)\*\*", given))
                is_named = term in bold or any(name.lower() in bold for name in terms[term])
                if not (term in given and is_named):
                    wrong.append((page.stem, term))
    assert introduced > 150 and wrong == []


def test_one_idea_has_one_name():
    everything = "\n".join(translations("zh", "*/*").values())
    assert [rival for rival in RIVALS.split() if rival in everything] == []


@pytest.fixture
def reworded(tmp_path, monkeypatch):
    """A book of one page, in which a paragraph was reworded after it had been translated."""
    folder = tmp_path / "zh"
    (folder / "pages").mkdir(parents=True)
    shutil.copy(catalogues.path_of("pages/contents"), folder / "pages")
    template = Catalog()
    template.add("Solutions")
    template.add("Part II. The linear layers", locations=[("_toc.yml", 1)])
    monkeypatch.setattr(languages, "LOCALE", tmp_path)
    monkeypatch.setattr(catalogues, "FOLDER", folder)
    monkeypatch.setattr(command, "ROOT", tmp_path)
    monkeypatch.setattr(command, "templates", lambda: {"pages/contents": template})
    translations.cache_clear()
    yield folder / "pages" / "contents.po"
    translations.cache_clear()


@pytest.mark.parametrize("options", [[], ["--update"]])
def test_one_command_lists_what_has_fallen_back(reworded, options, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["translations", *options])
    assert command.main() == 0
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "pages/contents.po: _toc.yml: Part II. The linear layers",
        "Shown in English: 1 of 2. Faults: 0.",
    ]
    assert "第二部分　线性层" in reworded.read_text(encoding="utf-8")  # to start from
    assert "Part II. The linear layers" not in translations("zh", "pages/contents")


def test_a_damaged_catalogue_is_named_and_not_overwritten(reworded, monkeypatch, capsys):
    damaged = reworded.read_bytes() + "<<<<<<< HEAD\n解答\n".encode()
    reworded.write_bytes(damaged)
    monkeypatch.setattr("sys.argv", ["translations", "--update"])
    assert command.main() == 2
    assert "contents.po" in capsys.readouterr().err and reworded.read_bytes() == damaged


def test_a_catalogue_saved_by_notepad_reads_the_same(reworded):
    before = translations("zh", "pages/contents")
    reworded.write_bytes(b"\xef\xbb\xbf" + reworded.read_bytes().replace(b"\n", b"\r\n"))
    translations.cache_clear()
    assert translations("zh", "pages/contents") == before != {}
