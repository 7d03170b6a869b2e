"""How a run of a sweep is told from the others."""

from collections.abc import Mapping
from typing import Any


def typed_values(run: Mapping[str, Any]) -> dict[str, str]:
    """The overrides in a run.json, by key, without Hydra's plus signs and quotes."""
    values = {}
    for override in run["overrides"]:
        key, _, value = override.partition("=")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        values[key.lstrip("+")] = value[1:-1].replace(f"\\{value[0]}", value[0]) if quoted else value
    return values


def name_in_sweep(run: Mapping[str, Any]) -> str:
    """Such as `controller=gru,seed=0`. A single run has none."""
    return ",".join(f"{key}={value}" for key, value in typed_values(run).items() if key in run.get("swept", ()))
