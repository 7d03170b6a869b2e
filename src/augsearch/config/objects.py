"""The user's own Datasets, nets and functions, named in the config by `_target_`."""

import importlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hydra.utils import get_object, instantiate

from augsearch.config.schema.data import DataSettings
from augsearch.data.source import TEST, TRAIN, VAL
from augsearch.errors import InputError, unknown
from augsearch.policy.ops import register_op


def _cause(error: BaseException) -> str:
    """Hydra wraps what the user's code raised."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


def find(key: str, target: str | None) -> Callable[..., Any]:
    """A file in the working directory counts as a module, as it would for `python script.py`."""
    if not target:
        raise InputError(f"{key} is needed: the dotted name of a class or function, such as my_file.MyClass.")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        found = get_object(target)
    except Exception as error:
        raise InputError(f"Cannot import {key}={target}. {_cause(error)}") from None
    if not callable(found):
        raise InputError(f"{key}={target} is not a class or function.")
    return found


def arguments(key: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """With any `_target_` inside them built."""
    try:
        return instantiate(dict(given), _convert_="all") if given else {}
    except Exception as error:
        raise InputError(f"Cannot build {key}. {_cause(error)}") from None


def datasets(settings: DataSettings) -> dict[int, Any]:
    make = find("data._target_", settings._target_)
    extras = {TRAIN: {}, VAL: settings.val_args, TEST: settings.test_args}
    built = {}
    for part, extra in extras.items():
        if part == TRAIN or extra:
            given = arguments("data.args", settings.args | extra)
            try:
                built[part] = make(**given)
            except Exception as error:
                raise InputError(f"{settings._target_} failed with data.args={given}. {_cause(error)}") from None
    return built


def register_functions(entries: Mapping[str, Any]) -> None:
    for name, entry in entries.items():
        key, known = f"space.functions.{name}", ("_target_", "magnitudes", "signed")
        if not isinstance(entry, dict):
            raise InputError(f"{key} must be like {{_target_:my_file.my_function,magnitudes:[0,1]}}.")
        for field in entry.keys() - set(known):
            raise unknown(f"key of {key}", field, known)
        function = find(f"{key}._target_", entry.get("_target_"))
        register_op(name, function, entry.get("magnitudes"), signed=bool(entry.get("signed")))
