"""`trace`: run a model once, and list each stage's shape, parameters and FLOPs."""

import re
from collections.abc import Iterable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import torch
from torch import Tensor, nn

from t2l.errors import Refusal
from t2l.measure.clashes import explain
from t2l.measure.probes import swapped
from t2l.measure.recording import Call, Recorder, Shape
from t2l.model.attention import KVCache, attention_weights
from t2l.model.decoder import Decoder
from t2l.text.richtext import Rich, table

# The decoder's stages: what the recorder calls each, what the reader sees, and its axes.
FLOW = {
    "embedding": ("embedding", "B S H"),
    "position_embedding": ("position embedding", "B S H"),
    "block.attention_norm": ("attention norm", "B S H"),
    "block.attention.q": ("queries", "B S Nh·Dh"),
    "block.attention.k": ("keys", "B S Nkv·Dh"),
    "block.attention.v": ("values", "B S Nkv·Dh"),
    "block.attention.split": ("split heads", "B Nh S Dh"),
    "block.attention.scores": ("attention scores", "B Nh S S"),
    "block.attention.mix": ("weighted values", "B Nh S Dh"),
    "block.attention.out": ("attention output", "B S H"),
    "block.mlp_norm": ("MLP norm", "B S H"),
    "block.mlp.gate": ("MLP gate", "B S F"),
    "block.mlp.up": ("MLP up", "B S F"),
    "block.mlp.down": ("MLP down", "B S H"),
    "final_norm": ("final norm", "B S H"),
    "lm_head": ("logits", "B S V"),
}


@dataclass(frozen=True)
class Stage:
    """One row. `shape` is None where the stage failed, or returned no tensor."""

    name: str
    shape: Shape | None
    parameters: int = 0
    flops: int = 0
    axes: tuple[str, ...] = ()  # the book's names for the axes, in the book's decoder
    repeats: int = 1  # in how many layers it ran; parameters and FLOPs are summed over them
    kind: str = ""
    inputs: tuple[Shape, ...] = ()
    failed: bool = False

    def named_shape(self) -> str:
        if self.shape is None:
            return "failed" if self.failed else "-"
        if len(self.axes) != len(self.shape):
            return str(list(self.shape))
        return f"[{', '.join(f'{a}={n}' for a, n in zip(self.axes, self.shape, strict=True))}]"


@dataclass(frozen=True, repr=False)
class Trace:
    """What `trace` found. It shows itself as a table, with the explanation of any failure."""

    stages: list[Stage]
    parameters: int
    flops: int
    error: Exception | None
    explanation: str

    def __repr__(self) -> str:
        return self._rich().text

    def _repr_html_(self) -> str:
        return self._rich()._repr_html_()

    def _rich(self) -> Rich:
        rows: list[list[object]]
        if self.stages[0].axes:
            header = ["stage", "layers", "shape"]
            rows = [
                [s.name, f"{s.repeats} ×" if s.repeats > 1 else "", s.named_shape()]
                for s in self.stages
            ]
        else:
            header = ["module", "type", "input", "output"]
            rows = [[s.name, s.kind, _listed(s.inputs), s.named_shape()] for s in self.stages]
        for row, stage in zip(rows, self.stages, strict=True):
            row += [stage.parameters or "-", stage.flops or "-"]
        if self.error is None:
            rows.append(["total", *[""] * (len(header) - 1), self.parameters, self.flops])
        shown = table([*header, "parameters", "FLOPs"], rows)
        notes = "".join(f"<p>{escape(line)}</p>" for line in self.explanation.splitlines())
        return Rich(f"{shown.text}\n\n{self.explanation}".rstrip(), shown.html + notes)


def trace(model: nn.Module, /, *inputs: Any, **keywords: Any) -> Trace:
    """Run `model(*inputs, **keywords)` once, without gradients, and leave all as it was found.

    The book's decoder is shown as the stages of the flow, any other module as its submodules.
    If the forward pass fails, the trace holds the stages so far, the error and its explanation.

    >>> found = t2l.trace(torch.nn.Linear(8, 16), torch.ones(4, 8))
    >>> found.parameters, found.flops
    (144, 1024)
    """
    if not isinstance(model, nn.Module):
        raise Refusal(f"trace takes an nn.Module and then its input, not a {type(model).__name__}.")
    if any(map(nn.parameter.is_lazy, (*model.parameters(), *model.buffers()))):
        model = deepcopy(model)  # a lazy module's first call changes it for good
    inputs = tuple(map(_copy, inputs))
    keywords = {name: _copy(value) for name, value in keywords.items()}
    recorder = Recorder()
    if isinstance(model, Decoder):
        with swapped(model, attend=lambda *args: _attend_in_steps(recorder, *args)):
            recorder.run(model, inputs, keywords)
        stages = _flow(recorder.calls)
    else:
        recorder.run(model, inputs, keywords)
        stages = [_submodule(call) for call in recorder.calls[1:] or recorder.calls]
    if isinstance(recorder.error, Refusal):  # its message says it all
        raise recorder.error
    parameters = _count(model.parameters())
    return Trace(stages, parameters, recorder.calls[0].flops, recorder.error, _explain(recorder))


def _copy(value: Any) -> Any:
    """An input that the model may change in place: a tensor, or a list such as a KV cache."""
    if isinstance(value, Tensor):
        return value.detach().clone()
    if isinstance(value, KVCache):
        return copy(value)
    if type(value) in (list, tuple):
        return type(value)(map(_copy, value))
    return {key: _copy(item) for key, item in value.items()} if type(value) is dict else value


def _attend_in_steps(
    recorder: Recorder, q: Tensor, k: Tensor, v: Tensor, allowed: Tensor | None
) -> Tensor:
    recorder.step("split", lambda: q)
    weights = recorder.step("scores", attention_weights, q, k, allowed)
    return recorder.step("mix", torch.matmul, weights, v)


def _flow(calls: list[Call]) -> list[Stage]:
    """The decoder's calls, with the L blocks folded into one."""
    stages = {"ids": Stage("token IDs", next(iter(calls[0].inputs), None), axes=("B", "S"))}
    counted: set[nn.Parameter] = set()
    for call in calls:
        key = re.sub(r"^blocks\.\d+", "block", call.name)
        if key not in FLOW:
            continue
        name, axes = FLOW[key]
        own = set(call.module.parameters() if call.module else ())
        stage = replace(_submodule(call), name=name, axes=tuple(axes.split()))
        stage = replace(stage, parameters=_count(own - counted))
        counted |= own
        if key in stages and not stage.failed:
            stage = replace(
                stage,
                repeats=stages[key].repeats + 1,
                parameters=stages[key].parameters + stage.parameters,
                flops=stages[key].flops + stage.flops,
            )
        stages["failed" if stage.failed else key] = stage
    return list(stages.values())


def _submodule(call: Call) -> Stage:
    return Stage(
        call.name or "(model)",
        next(iter(call.outputs), None),
        _count(call.module.parameters() if call.module else ()),
        call.flops,
        kind=type(call.module).__name__,
        inputs=tuple(call.inputs),
        failed=not call.finished,
    )


def _count(parameters: Iterable[nn.Parameter]) -> int:
    return sum(p.numel() for p in parameters if not nn.parameter.is_lazy(p))


def _listed(shapes: Iterable[Shape]) -> str:
    return " ".join(str(list(shape)) for shape in shapes) or "-"


def _explain(recorder: Recorder) -> str:
    if recorder.error is None:
        return ""
    call, message = recorder.open_calls[-1], str(recorder.error)
    where = f"submodule {call.name}" if call.name else "the model's own forward"
    if call.module is not None:
        settings = call.module.extra_repr()
        where += f", {type(call.module).__name__}" + (f"({settings})" if settings else "")
    lines = [
        f"Failed in {where}, on input {_listed(call.inputs)}.",
        f"{type(recorder.error).__name__}: {message}",
        explain(message, next(iter(call.inputs), None)),
    ]
    return "\n".join(filter(None, lines))
