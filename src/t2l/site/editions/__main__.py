"""The second build's process. `second_build.py` starts it, with its settings as JSON."""

import json
import sys

from jupyter_book.sphinx import build_sphinx

sys.exit(build_sphinx(**json.loads(sys.argv[1]), noconfig=True, quiet=True) != 0)
