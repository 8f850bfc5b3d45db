"""Text for people to read: tables, the axes' colours, and large numbers with their units."""

from t2l.text.richtext import table
from t2l.text.units import format_bytes, format_count, format_flops

__all__ = ["format_bytes", "format_count", "format_flops", "table"]
