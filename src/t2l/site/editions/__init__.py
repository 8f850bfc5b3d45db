"""The site in two languages. A second Sphinx, beside the English one, builds the pages of `zh/`."""

import os

from sphinx.application import Sphinx

from t2l.site.editions import pages, second_build, switch, theme_words
from t2l.text.languages import CHINESE, ENGLISH, VARIABLE

ENGLISH_ONLY = "T2L_ENGLISH_ONLY"  # set it for a quicker build, with no `zh/` and no switch


def setup(app: Sphinx) -> None:
    """The edition follows Sphinx's `language`, whatever T2L_LANG is in the reader's shell."""
    is_chinese = app.config.language == second_build.SPHINX_LANGUAGE
    os.environ[VARIABLE] = CHINESE if is_chinese else ENGLISH
    app.add_config_value("t2l_english_site", "", "")  # for the second build: the first one's folder
    if is_chinese:
        parts = [pages.setup, theme_words.setup, switch.setup]
    else:
        parts = [] if os.environ.get(ENGLISH_ONLY) else [second_build.setup, switch.setup]
    for part in parts:
        part(app)
