"""How the package's names load: on first use, and also under the path that a release gave them."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# The modules that held public names in a release, and have another place now.
MOVED = {
    "t2l.grading.compare": "t2l.grading.judge.compare",
    "t2l.figures.live": "t2l.figures.kit.live",
    "t2l.ledger.units": "t2l.text.units",
    "t2l.model.flops": "t2l.measure.flops",
    "t2l.model.losses": "t2l.losses.chunked",
    "t2l.model.memory": "t2l.measure.memory",
    "t2l.model.probes": "t2l.measure.probes",
    "t2l.model.tracing": "t2l.measure.tracing",
    "t2l.palette": "t2l.text.palette",
    "t2l.richtext": "t2l.text.richtext",
    "t2l.timing": "t2l.measure.timing",
}


class MovedModules:
    """A finder for `sys.meta_path`, which gives the very same module under its old path."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def on_first_use(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `homes` gives the module, within the package, of each name."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name]}")
        return module if homes[name] == name else getattr(module, name)

    return find
