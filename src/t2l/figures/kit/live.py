"""The base of every live figure: an ipywidget in Jupyter, and a host element for the site."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any, ClassVar

import anywidget
import traitlets

from t2l.errors import Refusal
from t2l.figures.kit.bundle import join, shared_css
from t2l.figures.kit.catalogue import messages_of
from t2l.text import captions
from t2l.text.languages import ENGLISH, language
from t2l.text.messages import say, together


def _limit(trait: traitlets.TraitType[Any, Any]) -> dict[str, Any]:
    """What a trait accepts, for the browser's controls and links."""
    if isinstance(trait, traitlets.Enum):
        return {"type": "choice", "values": list(trait.values or ())}
    if isinstance(trait, traitlets.Int | traitlets.Float):
        ends = {"min": trait.min, "max": trait.max}
        finite = {end: n for end, n in ends.items() if n is not None and abs(n) != float("inf")}
        return {"type": "int" if isinstance(trait, traitlets.Int) else "float", **finite}
    if isinstance(trait, traitlets.Bool):
        return {"type": "bool"}
    return {"type": "text" if isinstance(trait, traitlets.Unicode) else "json"}


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _own_messages(script: str, *data: object) -> str:
    """The start of a widget's module. Notebooks in two languages may share the browser's page."""
    if language() == ENGLISH:
        return ""
    messages = messages_of(script + json.dumps(data, default=str), language())
    return f"const t2lMessages = new Map({_compact(list(messages.items()))});\n"


def _attribute(name: str, value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    quoted = escape(text, quote=False).replace("'", "&#39;")
    return f" {name}='{quoted}'"


class LiveFigure(anywidget.AnyWidget):
    """A figure whose drawing is the ES module `drawing.js` in its folder, styled by `style.css`.

    Its state is its traits tagged `sync=True`. Tag one `measured=True` too if it holds floats or
    timings, which differ between machines: nbval does not compare those. The first paragraph of
    the subclass's docstring is the alt text.
    """

    _linked: ClassVar[tuple[str, ...]] = ()  # the traits that a shared link restores
    _assets: ClassVar[dict[str, Callable[[], Any]]] = {}  # large data, which loads only on use
    _runs_model: ClassVar[bool] = False  # whether, on the site, it can use the model in the page

    _about = traitlets.Dict().tag(sync=True)
    _esm = traitlets.Unicode().tag(sync=True)
    _css = traitlets.Unicode().tag(sync=True)

    def __init__(self, **state: Any) -> None:
        if unknown := sorted(set(state) - set(self._state_traits())):
            known = ", ".join(self._state_traits())
            slots = {"figure": type(self).__name__, "name": repr(unknown[0]), "known": known}
            raise Refusal(say("{figure} has no {name}. It takes {known}.", **slots))
        state = self._reworded(state, captions.one)
        script, (module,) = join(self._file("drawing.js"))
        about = self._describe()
        esm = f"{_own_messages(script, about, state)}{script}\nexport default {module}.default;"
        css = shared_css() + self._own_css()
        try:
            super().__init__(_about=about, _esm=esm, _css=css, **state)
        except traitlets.TraitError as error:
            raise Refusal(str(error)) from None
        self.on_msg(self._hear)

    @classmethod
    def _constants(cls) -> dict[str, Any]:
        """Data that every instance draws from, such as formulas. No notebook stores it."""
        return {}

    @classmethod
    def _reworded(cls, state: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
        """Some of the traits, with `change` applied to the words that a notebook gave them."""
        return state

    @classmethod
    def _file(cls, name: str) -> Path:
        """The nearest such file up the class's ancestry, so that a subclass keeps the drawing."""
        ours = [base for base in cls.__mro__ if base.__module__.startswith("t2l.figures.")]
        return Path(inspect.getfile(ours[0])).with_name(name)

    @classmethod
    def _own_css(cls) -> str:
        sheet = cls._file("style.css")
        return sheet.read_text(encoding="utf-8") if sheet.exists() else ""

    @classmethod
    def _state_traits(cls) -> dict[str, traitlets.TraitType[Any, Any]]:
        inherited = [*LiveFigure.class_trait_names(), "_anywidget_id"]
        return {name: t for name, t in cls.class_traits(sync=True).items() if name not in inherited}

    @classmethod
    def _describe(cls) -> dict[str, Any]:
        traits = cls._state_traits()
        return {
            "name": cls.__name__,
            "traits": list(traits),
            "limits": {name: _limit(trait) for name, trait in traits.items()},
            "linked": list(cls._linked),
            "constants": cls._constants(),
        }

    @classmethod
    def _load_asset(cls, name: str) -> dict[str, Any]:
        try:
            return {"asset": name, "data": cls._assets[name]()}
        except Refusal as refusal:
            return {"asset": name, "error": str(refusal)}

    def _answer(self, question: dict[str, Any]) -> dict[str, Any]:
        """What the drawing's `fig.ask(question)` gets from the kernel."""
        raise NotImplementedError

    def _reply(self, question: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"data": self._answer(question)}
        except (Refusal, RuntimeError) as failure:  # such as a GPU that is out of memory
            return {"error": str(failure)}

    def _hear(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        if "question" in request:
            self.send({"number": request["number"], **self._reply(request["question"])})
        elif request.get("asset") in self._assets:
            self.send(self._load_asset(request["asset"]))

    def _alt_text(self) -> str:
        return say(description(type(self)))

    def _fallback(self) -> str:
        """What stands in for the figure where no script runs, as in a notebook not yet run."""
        opening, advice = say("Live figure."), say("Run the cell to use it.")
        return f"<p><em>{escape(opening)}</em> {escape(together(self._alt_text(), advice))}</p>"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._alt_text()}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return {**data, "text/html": host_html(self), "text/plain": repr(self)}, metadata


def description(figure: type[LiveFigure]) -> str:
    """The English of a figure's alt text: the first paragraph of its docstring."""
    return " ".join((inspect.getdoc(figure) or "").split("\n\n")[0].split())


def host_html(figure: LiveFigure) -> str:
    """The element in which the site draws the figure, with its state and its stand-in."""
    traits = figure._state_traits()
    measured = {n: getattr(figure, n) for n, t in traits.items() if t.metadata.get("measured")}
    state = {name: getattr(figure, name) for name in traits if name not in measured}
    data = _attribute("data-state", state) + _attribute("data-measured", measured)
    label = f'role="group" aria-label="{escape(figure._alt_text())}"'
    return (
        f'<div data-t2l-figure="{type(figure).__name__}" {label}{data}>{figure._fallback()}</div>'
    )


def site_files(figure: type[LiveFigure], host: Path) -> dict[str, str]:
    """A figure's classic script, its style sheet if it has one, and a script for each asset.

    `host` is the module whose `mount` stands in for Jupyter.
    """
    name = figure.__name__
    script, (module, mounter) = join(figure._file("drawing.js"), host)
    start = f"{mounter}.mount({module}.default, {_compact(figure._describe())});"
    files = {f"{name}.js": f'(() => {{\n"use strict";\n{script}\n{start}\n}})();\n'}
    if style := figure._own_css():
        files[f"{name}.css"] = style
    for asset in figure._assets:
        key, data = f"{name}.{asset}", figure._load_asset(asset)
        files[f"{key}.js"] = f"t2lAssets[{_compact(key)}] = {_compact(data)};\n"
    return files
