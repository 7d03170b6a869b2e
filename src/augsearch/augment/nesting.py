"""Going through the items of a nested sample. Torch's pytree would miss dataclasses and subclasses of dict."""

import copy
import dataclasses
from collections import UserList, deque
from collections.abc import Callable, Mapping, MutableMapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor

_ARRAYS = (Tensor, np.ndarray, Image.Image)
_LEAVES = (int, float, str, *_ARRAYS)


def map_items(function: Callable[[str, Any], Any], node: Any, key: str = "") -> Any:
    """A copy with `function(key, item)` for each item. Its key is the nearest name above it, in lower case."""
    parts = None if isinstance(node, _LEAVES) else _parts(node)
    if parts is None:
        return function(key, node)
    changed = {}
    for place, part in parts.items():
        mapped = map_items(function, part, place.lower() if isinstance(place, str) else key)
        if mapped is not part:
            changed[place] = mapped
    return _rebuilt(node, parts, changed) if changed else node


def _parts(node: Any) -> dict[Any, Any] | None:
    """What a container holds, by name or by index."""
    if isinstance(node, Mapping):
        return dict(node)
    if isinstance(node, tuple) and hasattr(node, "_fields"):
        return dict(zip(node._fields, node, strict=True))
    if isinstance(node, list | tuple | deque | UserList):
        return dict(enumerate(node))
    if dataclasses.is_dataclass(node) and not isinstance(node, type):
        return {field.name: getattr(node, field.name, None) for field in dataclasses.fields(node)}
    slots = [name for kind in type(node).__mro__ for name in vars(kind).get("__slots__", ())]
    names = [*slots, *getattr(node, "__dict__", ())]
    attributes = {name: getattr(node, name, None) for name in names if not name.startswith("__")}
    # Any other object counts only if it holds arrays itself, so that the walk stays within the sample.
    if isinstance(node, SimpleNamespace) or any(isinstance(value, _ARRAYS) for value in attributes.values()):
        return attributes
    return None


def _rebuilt(node: Any, parts: dict[Any, Any], changed: dict[Any, Any]) -> Any:
    if isinstance(node, tuple):
        values = (parts | changed).values()
        return type(node)(*values) if hasattr(node, "_fields") else type(node)(values)
    if isinstance(node, Mapping) and not isinstance(node, MutableMapping):
        return type(node)(parts | changed)  # type: ignore[call-arg]
    has_items = isinstance(node, MutableMapping | list | deque | UserList)
    # A shallow copy of a user's own mapping would share its store with the input.
    wraps_store = isinstance(node, MutableMapping) and not isinstance(node, dict)
    result = copy.deepcopy(node, {id(part): part for part in parts.values()}) if wraps_store else copy.copy(node)
    for place, part in changed.items():
        if has_items:
            result[place] = part
        else:
            object.__setattr__(result, place, part)  # which a frozen dataclass allows too
    return result
