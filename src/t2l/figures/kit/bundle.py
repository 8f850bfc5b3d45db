"""Join a figure's ES module and the modules it imports into one script.

anywidget resolves no relative import, and a page opened from `file://` loads no module, so both
hosts get one flat script. Modules keep to three forms, which is all that this file understands:
`import { a, b as c } from "./x.js";`, `export function|const|class name`,
and one `export default`.
"""

import re
from functools import cache, partial
from pathlib import Path

from t2l.text.palette import AXES, HUES

KIT = Path(__file__).parent

_IMPORT = re.compile(r'^import\s*\{([^}]*)\}\s*from\s*"([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?function\*?|const|class) (\w+)", re.MULTILINE)
_LEFT_OVER = re.compile(r"^(import|export)\b.*", re.MULTILINE)


def join(*entries: Path) -> tuple[str, list[str]]:
    """The script, and for each entry the name of the variable that holds its exports."""
    variables: dict[Path, str] = {}
    exports: dict[Path, list[str]] = {}
    pieces: list[str] = []

    def link(importer: Path, line: re.Match[str]) -> str:
        source = (importer.parent / line[2]).resolve()
        variable = add(source)
        wanted = [name.split() for name in line[1].split(",") if name.strip()]  # `a`, or `a as b`
        if missing := [words[0] for words in wanted if words[0] not in exports[source]]:
            raise ValueError(f"{importer.name}: {line[2]} exports no `{missing[0]}`")
        return f"const {{ {', '.join(f'{w[0]}: {w[-1]}' for w in wanted)} }} = {variable};"

    def add(path: Path) -> str:
        if path not in variables:
            variables[path] = f"module{len(variables)}"
            code = path.read_text(encoding="utf-8")
            exports[path] = [name for _, name in _EXPORT.findall(code)]
            code = _EXPORT.sub(r"\1 \2", _IMPORT.sub(partial(link, path), code))
            code, has_default = re.subn(r"(?m)^export default ", "const _default = ", code)
            if other := _LEFT_OVER.search(code):
                raise ValueError(f"{path.name}: cannot bundle `{other[0]}`")
            given = [*exports[path], "default: _default"] if has_default else exports[path]
            body = f"{code}\nreturn {{ {', '.join(given)} }};"
            pieces.append(f"const {variables[path]} = (() => {{\n{body}\n}})();")
        return variables[path]

    names = [add(entry.resolve()) for entry in entries]
    return "\n".join(pieces), names


@cache
def shared_css() -> str:
    """The kit's style sheet, with the palette as CSS variables."""
    hues = [f"--t2l-{hue}: light-dark({light}, {dark});" for hue, (light, dark) in HUES.items()]
    axes = [f"--t2l-{axis}: var(--t2l-{hue});" for axis, hue in AXES.items()]
    sheet = (KIT / "figure.css").read_text(encoding="utf-8")
    return f".t2l-figure {{ {' '.join(hues + axes)} }}\n{sheet}"
