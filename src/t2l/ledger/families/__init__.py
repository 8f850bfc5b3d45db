"""The model families: a TOML file for each group, with its rules parsed into expression trees."""

import tomllib
from pathlib import Path
from typing import Any

from t2l.ledger.expressions import parse

LIMITS = {"size": 10**9, "layers": 10_000, "file_bytes": 4 * 2**20}


def _spellings(schema: dict[str, Any]) -> list[str]:
    """Every key of a config.json that can change a count."""
    found = {"model_type", "layer_types", *schema["keys"], *schema["all_keys"]}
    for family in schema["family"].values():
        found.update(*family.get("names", {}).values())
        if "dense_layers" in family:
            found.add(family["dense_layers"])
    return sorted(found)


def _load() -> dict[str, Any]:
    schema: dict[str, Any] = {"family": {}}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        tables = tomllib.loads(path.read_text(encoding="utf-8"))
        schema["family"] |= tables.pop("family", {})
        schema |= tables
    families = schema["family"].values()
    for table in (schema, *families):
        for part in ("sizes", "layers"):
            table[part] = {name: parse(rule) for name, rule in table.get(part, {}).items()}
    for family in families:
        family["refuse"] = [[parse(rule), reason] for rule, reason in family.get("refuse", [])]
    # Lists, since a notebook that stores the schema sorts its dictionaries.
    schema["order"] = list(schema["sizes"])
    schema["all_keys"] = sorted({key for family in families for key in family["keys"]})
    schema["spellings"] = _spellings(schema)
    return schema


SCHEMA = _load()
