"""What a reader reads, as whole sentences with named slots, so that Babel can extract them.

The English is written where it is used, as a literal, and is the message's key in a catalogue.
`js/messages.js` is the browser's twin.
"""

import gettext
from collections.abc import Iterable

from t2l.text.languages import CHINESE, language, translations

_FULL_WIDTH = {", ": "、", "; ": "；", ": ": "：", ".": "。"}
_FULL_WIDTH_ENDS = tuple("。？！：；）")


class _Catalogue(gettext.NullTranslations):
    """The package's messages, in the language that T2L_LANG names at the moment."""

    def gettext(self, message: str) -> str:
        return translations(language(), "messages/*").get(message, message)

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return self.gettext(msgid1 if n == 1 else msgid2)

    def info(self) -> dict[str, str]:
        return {"language": "zh_CN" if language() == CHINESE else language()}


catalogue: gettext.NullTranslations = _Catalogue()


def say(message: str, /, **slots: object) -> str:
    """The message in the reader's language, with each `{slot}` filled."""
    translated = catalogue.gettext(message)
    return translated.format(**slots) if slots else translated


def say_count(one: str, many: str, n: int, /, **slots: object) -> str:
    """As `say`, for a message whose words depend on the count `{n}`."""
    return catalogue.ngettext(one, many, n).format(**{"n": f"{n:,}", **slots})


def to_say(message: str, /) -> str:
    """Mark a message that stands in a table, and goes through `say` when it is shown."""
    return message


def together(*sentences: str) -> str:
    """One sentence after another. A full-width mark brings its own space."""
    spaced = [one if one.endswith(_FULL_WIDTH_ENDS) else f"{one} " for one in sentences[:-1]]
    return "".join([*spaced, *sentences[-1:]])


def punctuation(mark: str) -> str:
    """A mark that code sets between messages, with any space after it."""
    return _FULL_WIDTH[mark] if language() == CHINESE else mark


def labelled(name: object, text: object) -> str:
    return f"{name}{punctuation(': ')}{text}"


def listed(names: Iterable[str], mark: str = ",") -> str:
    """Names for a sentence's slot. Where a name may hold a comma, let `mark` be a semicolon."""
    return punctuation(f"{mark} ").join(names)
