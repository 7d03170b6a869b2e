"""Settings from plain mappings, with their types and limits checked, and back."""

import dataclasses
import math
import types
import typing
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from augsearch.errors import InputError, unknown

REQUIRED: Any = dataclasses.MISSING
_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


def within(low: float, high: float = math.inf, *, above: bool = False, default: Any = REQUIRED) -> Any:
    """A number from `low` (left out if `above`) to `high`. None passes where the type admits it."""
    return dataclasses.field(default=default, metadata={"range": (low, high, above)})


def one_of(*options: Any, default: Any = REQUIRED) -> Any:
    """A value from a fixed list, or a list of them. A mapping passes where the type admits it."""
    return dataclasses.field(default=default, metadata={"options": options})


def other_keys() -> Any:
    """Takes the keys that no other field names, for a component's own constructor."""
    return dataclasses.field(default_factory=dict, metadata={"other_keys": True})


def _converted(value: Any, hint: Any, key: str) -> Any:
    if hint is Any:
        return value
    if dataclasses.is_dataclass(hint):
        return from_mapping(hint, value, f"{key}.")
    choices = typing.get_args(hint) if isinstance(hint, types.UnionType) else (hint,)
    for choice in choices:
        kind, inner = typing.get_origin(choice) or choice, typing.get_args(choice)
        if kind is list and isinstance(value, list):
            return [_converted(item, inner[0], key) for item in value]
        if kind is dict and isinstance(value, dict):
            return {name: _converted(item, inner[1], f"{key}.{name}") for name, item in value.items()}
        if type(value) is kind:
            return value
        # Hydra reads `1` and `1e3` as different types, and a name such as 2024 as a number.
        whole = type(value) is float and value.is_integer()
        if (kind, type(value)) in ((float, int), (str, int), (str, float)) or (kind is int and whole):
            return kind(value)
    wanted = _WORDS[typing.get_origin(choices[0]) or choices[0]]
    raise InputError(f"{key} must be {wanted}, not {value!r}.")


def _check_limits(value: Any, limits: Mapping[str, Any], key: str) -> None:
    if value is None or isinstance(value, dict):
        return
    for item in value if isinstance(value, list) else [value]:
        if "options" in limits and item not in limits["options"]:
            raise unknown(key, item, limits["options"])
    if "range" in limits:
        low, high, above = limits["range"]
        if not (math.isfinite(value) and low <= value <= high) or (above and value == low):
            least = f"above {low}" if above else f"at least {low}"
            most = f" and at most {high}" if math.isfinite(high) else ""
            raise InputError(f"{key}={value} is out of range: it must be {least}{most}.")


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def from_mapping(kind: Any, given: Any, prefix: str = "") -> Any:
    """An instance of a settings dataclass. Raises InputError for the first key or value that does not fit."""
    if not isinstance(given, dict):
        raise InputError(f"{prefix.rstrip('.')} must be a mapping of keys, not {given!r}.")
    hints, left, values = typing.get_type_hints(kind), dict(given), dict[str, Any]()
    for field in dataclasses.fields(kind):
        key = prefix + field.name
        if "other_keys" in field.metadata:
            values[field.name], left = left, {}
        elif field.name in left:
            values[field.name] = _converted(left.pop(field.name), hints[field.name], key)
            _check_limits(values[field.name], field.metadata, key)
        elif _default(field) is REQUIRED:
            raise InputError(f"{key} is missing. It cannot be removed, and each option of its group must set it.")
    for name in left:
        raise unknown("key", f"{prefix}{name}", [prefix + known for known in hints])
    return kind(**values)


def to_mapping(settings: Any) -> dict[str, Any]:
    """The reverse, without the fields that stand at the default which means that an option lacks them."""
    mapping = {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if "other_keys" in field.metadata:
            mapping.update(value)
        elif value != _default(field):
            mapping[field.name] = to_mapping(value) if dataclasses.is_dataclass(value) else value
    return mapping


def flatten(mapping: Mapping[str, Any], leaves: Collection[str] = (), prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values. The mappings at the keys in `leaves` stay whole."""
    for name, value in mapping.items():
        key = f"{prefix}{name}"
        if isinstance(value, dict) and value and key not in leaves:
            yield from flatten(value, leaves, f"{key}.")
        else:
            yield key, value


def is_inside(key: str, groups: Iterable[str]) -> bool:
    """Whether a dotted key is one of these, or lies within one."""
    return any(key == group or key.startswith(f"{group}.") for group in groups)
