"""The Chinese catalogues on disk: what they lack, what is wrong in them, and their update."""

from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog, Message
from babel.messages.pofile import write_po

from t2l.text.languages import CHINESE, LOCALE, read_catalogue, translations
from tools.translations.faults import faults

FOLDER = LOCALE / CHINESE


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.po"


def english(entry: Message) -> str:
    """Of a message with a plural, the plural."""
    return entry.id if isinstance(entry.id, str) else entry.id[-1]


def known(name: str) -> dict[str, str]:
    """What is used for a catalogue's entries. A message may stand in any file of messages."""
    return translations(CHINESE, "messages/*" if name.startswith("messages/") else name)


def untranslated(name: str, template: Catalog) -> list[Message]:
    """The entries that readers see in English, being new or reworded."""
    return [entry for entry in template if entry.id and english(entry) not in known(name)]


def faulty(name: str) -> Iterator[str]:
    for entry in read_catalogue(path_of(name)):
        if chinese := translations(CHINESE, name).get(english(entry)):
            for fault in faults(english(entry), chinese, is_markdown=name.startswith("pages/")):
                yield f"{name}.po:{entry.lineno}: the translation {fault}"


def save(name: str, catalogue: Catalog) -> None:
    """One line for each text, and no line number or date, so that a diff shows only the change."""
    catalogue.header_comment = "# From Tokens to Logits, in Chinese. Model-translated."
    for entry in catalogue:
        entry.flags &= {"fuzzy"}
    catalogue.fuzzy = False
    with path_of(name).open("wb") as file:
        file.write(f"{catalogue.header_comment}\n{_HEADER}".encode())
        write_po(
            file,
            catalogue,
            width=0,
            omit_header=True,
            include_lineno=False,
            include_previous=True,
            ignore_obsolete=True,
        )


_HEADER = r"""msgid ""
msgstr ""
"Language: zh_CN\n"
"Plural-Forms: nplurals=1; plural=0;\n"
"Content-Type: text/plain; charset=utf-8\n"

"""


def updated(name: str, template: Catalog) -> Catalog:
    """A reworded entry keeps its old translation, marked fuzzy, to start from."""
    exists = path_of(name).exists()
    catalogue = read_catalogue(path_of(name)) if exists else Catalog(locale="zh_CN")
    catalogue.update(template)
    for entry in catalogue:
        if chinese := known(name).get(english(entry)):
            entry.string = (chinese,) if entry.pluralizable else chinese
            entry.flags.discard("fuzzy")
            entry.previous_id = []
    return catalogue
