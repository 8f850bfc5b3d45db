"""Join a figure's ES module and the modules it imports into one script.

anywidget resolves no relative import, and a page opened from `file://` loads no module, so both
hosts get one flat script. Modules keep to three forms, which is all that this file understands:
`import { a, b } from "./x.js";`, `export function|const|class name`, and one `export default`.
"""

import re
from functools import cache
from pathlib import Path

from t2l.text.palette import AXES, HUES

KIT = Path(__file__).parent

_IMPORT = re.compile(r'^import\s*(\{[^}]*\})\s*from\s*"([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?function\*?|const|class) (\w+)", re.MULTILINE)
_LEFT_OVER = re.compile(r"^(import|export)\b.*", re.MULTILINE)


def join(*entries: Path) -> tuple[str, list[str]]:
    """The script, and for each entry the name of the variable that holds its exports."""
    names: dict[Path, str] = {}
    pieces: list[str] = []

    def add(path: Path) -> str:
        path = path.resolve()
        if path not in names:
            names[path] = f"module{len(names)}"
            code = path.read_text(encoding="utf-8")
            code = _IMPORT.sub(lambda m: f"const {m[1]} = {add(path.parent / m[2])};", code)
            exports = [name for _, name in _EXPORT.findall(code)]
            code = _EXPORT.sub(r"\1 \2", code)
            code, defaults = re.subn(r"(?m)^export default ", "const _default = ", code)
            exports += ["default: _default"] * defaults
            if other := _LEFT_OVER.search(code):
                raise ValueError(f"{path.name}: cannot bundle `{other[0]}`")
            body = f"{code}\nreturn {{ {', '.join(exports)} }};"
            pieces.append(f"const {names[path]} = (() => {{\n{body}\n}})();")
        return names[path]

    variables = [add(entry) for entry in entries]
    return "\n".join(pieces), variables


@cache
def shared_css() -> str:
    """The kit's style sheet, with the palette as CSS variables."""
    hues = [f"--t2l-{hue}: light-dark({light}, {dark});" for hue, (light, dark) in HUES.items()]
    axes = [f"--t2l-{axis}: var(--t2l-{hue});" for axis, hue in AXES.items()]
    sheet = (KIT / "figure.css").read_text(encoding="utf-8")
    return f".t2l-figure {{ {' '.join(hues + axes)} }}\n{sheet}"
