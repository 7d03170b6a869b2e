"""Overrides as people type them: paths get Hydra's quotes, and keys that may be new get its plus signs."""

import os
import shlex
from collections.abc import Sequence

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from augsearch.errors import InputError

_PATH_KEYS = ("data.path", "data.images", "policy", "hydra.run.dir", "hydra.sweep.dir")
# Mappings that take any key.
_OPEN = (
    *("trainer", "callbacks", "logger"),
    *("data.args", "data.val_args", "data.test_args"),
    *("child.args", "child.loss", "child.optimizer", "child.schedule"),
    *("space.caps", "space.fixed", "space.fixed_after", "space.functions"),
)


def in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _path(text: str) -> str:
    text = os.path.expanduser(text)  # noqa: PTH111
    # `${...}` is an interpolation, unless a file really has that name.
    return in_quotes(text.replace("${", r"\${") if os.path.exists(text) else text)  # noqa: PTH110


def _quoted(override: str, sweeping: bool) -> str:
    key, _, value = override.partition("=")
    if key == "data" and "/" in value:
        raise InputError(f"data= names a kind of source, not a path. Try data=folder data.path={value}")
    if key.lstrip("+") not in _PATH_KEYS or value in ("", "null") or value.startswith(("'", '"', "choice(")):
        return override
    if not sweeping or key.startswith("hydra."):
        return f"{key}={_path(value)}"
    if "," in value and os.path.exists(os.path.expanduser(value)):  # noqa: PTH110, PTH111
        whole = shlex.quote(f"{key}={QuotedString(value, Quote.double).with_quotes()}")
        raise InputError(f"With -m, the comma in {value} would start a sweep. For the one path, write {whole}")
    return f"{key}={','.join(map(_path, value.split(',')))}"


def for_hydra(overrides: Sequence[str], sweeping: bool = False, stored: bool = False) -> list[str]:
    """With the quotes and plus signs that Hydra wants and people should not have to know of.

    `stored` says that they will go on top of a run's configuration, whose options may have other keys.
    """
    keys = [override.partition("=")[0].lstrip("+") for override in overrides]
    # A user's class takes keys of its own.
    own = [group for group in ("controller", "space") if f"{group}._target_" in keys]
    groups = [*_OPEN, *own, *(("data", "child", "executor") if stored else ())]
    # Naming only a class implies the option that is made for one.
    implied = {} if stored else {"data": "custom", "child": "custom", "controller": "user/custom"}
    result = [f"{group}={name}" for group, name in implied.items() if f"{group}._target_" in keys and group not in keys]
    for key, override in zip(keys, overrides, strict=True):
        text = _quoted(override, sweeping)
        inside = key.startswith(tuple(f"{group}." for group in groups))
        whole = key in _OPEN and text.partition("=")[2].startswith("{")
        result.append(f"++{text.lstrip('+')}" if inside or whole else text)
    return result


def parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        key, equals, value = override.partition("=")
        if not equals:
            raise InputError(f"'{override}' is not an override. Write key=value, with no spaces around =.") from None
        whole = shlex.quote(f"{key}={QuotedString(value, Quote.double).with_quotes()}")
        raise InputError(f"Hydra cannot parse {override}. If the value is plain text, write {whole}") from None


def typed_keys(overrides: Sequence[str]) -> list[str]:
    """The groups and dotted keys that they set. A mapping as the value sets each of its keys."""
    keys = []
    for override in map(parse, overrides):
        key, value = override.key_or_group, None if override.is_sweep_override() else override.value()
        keys += [f"{key}.{name}" for name in value] if isinstance(value, dict) and value else [key]
    return keys
