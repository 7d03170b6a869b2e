"""Settings with limits, and the check that enforces them."""

import dataclasses
import math
from collections.abc import Collection
from typing import Any

from augsearch.errors import InputError, unknown


def within(default: Any, low: float, high: float = math.inf, *, above: bool = False) -> Any:
    """A number from `low` (left out if `above`) to `high`. None passes where the type admits it."""
    return dataclasses.field(default=default, metadata={"range": (low, high, above)})


def one_of(default: Any, options: Collection[Any]) -> Any:
    """A value from a fixed list. OmegaConf cannot take `Literal` as a type."""
    return dataclasses.field(default=default, metadata={"options": options})


def check(settings: Any, prefix: str = "") -> None:
    """Raise InputError for the first value of a settings dataclass that breaks its limits."""
    for field in dataclasses.fields(settings):
        key, value = prefix + field.name, getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            check(value, f"{key}.")
        elif value is None:
            continue
        elif "options" in field.metadata and value not in field.metadata["options"]:
            raise unknown(key, value, field.metadata["options"])
        elif "range" in field.metadata:
            low, high, above = field.metadata["range"]
            if not (math.isfinite(value) and low <= value <= high) or (above and value == low):
                least = f"above {low}" if above else f"at least {low}"
                most = f" and at most {high}" if math.isfinite(high) else ""
                raise InputError(f"{key}={value} is out of range: it must be {least}{most}.")
