"""The live figures, and the still outputs that chapters print. Each loads on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "ActivationScale": "activation_scale",
    "AttentionMaps": "attention_maps",
    "BatchPacking": "batch_packing",
    "Calculator": "calculator",
    "DepthWidth": "depth_width",
    "DeviceSplit": "device_split",
    "EmbeddingLookup": "embedding_lookup",
    "FlowExplorer": "flow_explorer",
    "HeadSplit": "head_split",
    "LayerGuesses": "layer_guesses",
    "LinearPlane": "linear_plane",
    "LinearShapes": "linear_shapes",
    "MatmulCells": "matmul_cells",
    "NumberFormats": "number_formats",
    "PeakMemory": "peak_memory",
    "Plot": "plot",
    "Question": "quiz",
    "Quiz": "quiz",
    "Roofline": "roofline",
    "Series": "plot",
    "ShapeClash": "shape_clash",
    "Stack": "stack",
    "Temperature": "temperature",
    "TileSweep": "tile_sweep",
    "TokenCutter": "token_cutter",
    "plain_labels": "style",
    "show": "listings",
    "source": "listings",
    "three_questions": "questions",
    "use_style": "style",
    "where": "signpost",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"t2l.figures.{_HOMES[name]}"), name)
    raise AttributeError(f"module 't2l.figures' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
