"""Overrides as people type them: paths get Hydra's quotes, and keys are checked against the schema."""

import dataclasses
import os
import shlex
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from augsearch.config.schema.run import Settings
from augsearch.errors import InputError, unknown

GROUPS = ("data", "child", "controller", "space", "trainer", "executor", "experiment")
_PATH_KEYS = ("data.path", "policy", "hydra.run.dir", "hydra.sweep.dir")


def flatten(settings: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            yield from flatten(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, value


def in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _path(text: str) -> str:
    text = os.path.expanduser(text)  # noqa: PTH111
    # `${...}` is an interpolation, unless a file really has that name.
    return in_quotes(text.replace("${", r"\${") if os.path.exists(text) else text)  # noqa: PTH110


def _mappings() -> tuple[str, ...]:
    """Prefixes of the settings that take any key."""
    return tuple(f"{key}." for key, value in flatten(Settings()) if isinstance(value, dict))


def for_hydra(override: str, sweeping: bool) -> str:
    """With the quotes and plus signs that Hydra wants and people should not have to know of."""
    key, _, value = override.partition("=")
    if f"{key}.".startswith(_mappings()):
        return f"++{override}"
    if key.lstrip("+") not in _PATH_KEYS or value in ("", "null") or value.startswith(("'", '"', "choice(")):
        return override
    if not sweeping or key.startswith("hydra."):
        return f"{key}={_path(value)}"
    if "," in value and os.path.exists(os.path.expanduser(value)):  # noqa: PTH110, PTH111
        whole = shlex.quote(f"{key}={QuotedString(value, Quote.double).with_quotes()}")
        raise InputError(f"With -m, the comma in {value} would start a sweep. For the one path, write {whole}")
    return f"{key}={','.join(map(_path, value.split(',')))}"


def parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        key, equals, value = override.partition("=")
        if not equals:
            raise InputError(f"'{override}' is not an override. Write key=value, with no spaces around =.") from None
        whole = shlex.quote(f"{key}={QuotedString(value, Quote.double).with_quotes()}")
        raise InputError(f"Hydra cannot parse {override}. If the value is plain text, write {whole}") from None


def check_keys(overrides: Sequence[Override]) -> None:
    """Hydra accepts any key after a +, and its own message suggests adding one."""
    defaults, typed = dict(flatten(Settings())), [override.input_line for override in overrides]
    for override in overrides:
        key = override.key_or_group
        if key == "data" and "/" in (path := (override.input_line or "").partition("=")[2]):
            raise InputError(f"data= names a kind of source, not a path. Try data=folder data.path={path}")
        known = (
            key in defaults or key in GROUPS or (key in ("search", "verdict") and isinstance(override.value(), dict))
        )
        if not known and not key.startswith(("hydra.", "hydra/", *_mappings())):
            group, _, name = key.partition(".")
            if (override.input_line or "").startswith("+") and f"{group}=custom" in typed:
                raise InputError(f"Unknown key '{key}'. An argument for {group}._target_ is {group}.args.{name}.")
            # A key in the wrong group, or in none, is the likeliest slip.
            last = key.rpartition(".")[2]
            if "." not in key:
                last = next(iter(get_close_matches(key, {name.split(".")[-1] for name in defaults}, 1, 0.8)), last)
            namesakes = [name for name in defaults if name.rpartition(".")[2] == last]
            if namesakes:
                raise InputError(f"Unknown key '{key}'. Did you mean {' or '.join(map(repr, namesakes))}?")
            raise unknown("key", key, [*defaults, *GROUPS])
