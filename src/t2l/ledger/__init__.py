"""Architectures and their shapes, parameters, FLOPs and bytes, as formulas. Never imports torch."""

from t2l.ledger.presets import PRESETS

__all__ = ["PRESETS"]
