"""Makes Python start and end sooner. The test command puts this folder on PYTHONPATH."""

import atexit
import gc
import sys

# By default Python looks for garbage after every few hundred new objects, and again as it ends.
# Importing torch makes millions that are none, so those searches are two fifths of the import.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

# JupyterLab brings this package, and jsonschema then imports it if it can. It takes over a second
# to build a parser for a format, `iri`, that no notebook uses.
sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
