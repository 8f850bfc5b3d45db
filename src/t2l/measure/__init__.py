"""What watches a model as it runs: its trace, FLOPs, memory and time, and probes of its insides."""

from t2l.imports import on_first_use

_HOMES = {
    "Footprint": "memory",
    "attention_maps": "probes",
    "count_flops": "flops",
    "flop_counter": "flops",
    "hidden_states": "probes",
    "median_seconds": "timing",
    "swapped": "probes",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
