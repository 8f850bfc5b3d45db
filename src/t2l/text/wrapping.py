"""Break text into a terminal's lines. Chinese has no spaces, and a character takes two columns."""

import re
import textwrap

_WIDE = "[　-鿿！-｠]"
_FILLER = "\0"  # after a wide character, so that a text's length is its width
_OPENS, _CLOSES = "“（《", "”，。、：；？！）》"
# A line may end after a wide character, but never parts a mark from what it opens or closes.
_BREAK = re.compile(rf"( +|(?<={_FILLER})(?<![{_OPENS}]{_FILLER})(?![ {_CLOSES}]))")


class _Wrapper(textwrap.TextWrapper):
    wordsep_simple_re = _BREAK


def wrapped(text: str, width: int, first: str = "", rest: str = "") -> str:
    """`first` starts the first line, and `rest` each of the others."""
    wrapper = _Wrapper(width, first, rest, break_on_hyphens=False)
    return wrapper.fill(re.sub(_WIDE, rf"\g<0>{_FILLER}", text)).replace(_FILLER, "")
