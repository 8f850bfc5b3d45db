"""What a reader reads, as whole sentences with named slots, so that Babel can extract them.

The English is written where it is used, as a literal, and is the message's key in a catalogue.
`js/messages.js` is the browser's twin.
"""

import gettext

from t2l.text.languages import language, translations


class _Catalogue(gettext.NullTranslations):
    """The package's messages, in the language that T2L_LANG names at the moment."""

    def gettext(self, message: str) -> str:
        return translations(language(), "messages/*").get(message, message)

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return self.gettext(msgid1 if n == 1 else msgid2)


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
