"""Components and the user's own objects, named in the config by `_target_`."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from hydra.utils import get_object, instantiate

from augsearch.errors import InputError, unknown


def cause(error: BaseException) -> str:
    """Hydra wraps what the user's code raised."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


def find(key: str, target: str | None) -> Callable[..., Any]:
    """A file in the working directory counts as a module, as it would for `python script.py`."""
    if not target:
        raise InputError(f"{key} is needed: the dotted name of a class or function, such as my_file.MyClass.")
    if not str(target).startswith("augsearch.") and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        found = get_object(target)
    except Exception as error:
        raise InputError(f"Cannot import {key}={target}. {cause(error)}") from None
    if not callable(found):
        raise InputError(f"{key}={target} is not a class or function.")
    return found


def literal(value: Any) -> Any:
    """Settings are already resolved, so a `${` in them is text."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(literal, value))
    return value.replace("${", r"\${") if isinstance(value, str) else value


def arguments(key: str, given: Mapping[str, Any]) -> Any:
    """With any `_target_` in them built."""
    try:
        return instantiate(literal(dict(given)), _convert_="all") if given else {}
    except Exception as error:
        raise InputError(f"Cannot build {key}. {cause(error)}") from None


def parameters(make: Callable[..., Any]) -> tuple[list[str], bool]:
    """The names that it takes, and whether it takes any other. A class's **kwargs are followed to its parents."""
    constructors = [make]
    if isinstance(make, type):
        constructors = [vars(kind)["__init__"] for kind in make.__mro__[:-1] if "__init__" in vars(kind)]
    names: list[str] = []
    for constructor in constructors:
        own = inspect.signature(constructor).parameters.values()
        names += [p.name for p in own if p.name != "self" and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if not any(p.kind == p.VAR_KEYWORD for p in own):
            # It may have kept some of them for itself.
            return names, constructor is not constructors[0]
    return names, bool(constructors)


def factory(key: str, entry: Mapping[str, Any]) -> partial[Any]:
    """`entry` holds a `_target_` and its keyword arguments. The caller adds what only the run knows."""
    names, takes_any = parameters(find(f"{key}._target_", entry.get("_target_")))
    for name in entry:
        if name not in names and not takes_any and not name.startswith("_"):
            raise unknown("key", f"{key}.{name}", [f"{key}.{known}" for known in names or ["_target_"]])
    return arguments(key, {**entry, "_partial_": True})


def build(key: str, entry: Mapping[str, Any], kind: type, *given: Any) -> Any:
    """A component that must be a `kind`."""
    make = factory(key, entry)
    if isinstance(make.func, type) and not issubclass(make.func, kind):
        raise InputError(f"{key}._target_ must name a subclass of {kind.__module__}.{kind.__name__}.")
    try:
        return make(*given)
    except TypeError as error:
        raise InputError(f"Cannot build {key}._target_={entry['_target_']}. {error}") from None
