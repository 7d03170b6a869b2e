"""Overrides to checked settings, with Hydra's errors cut down to their cause."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from augsearch.config.overrides import check_keys, flatten, parse
from augsearch.config.schema.fields import check
from augsearch.config.schema.run import Settings
from augsearch.errors import InputError, unknown

CONFIG_MODULE = "augsearch.conf"
VERSION_BASE = "1.3"

ConfigStore.instance().store(name="augsearch_schema", node=Settings)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        if isinstance(error, MissingConfigException) and error.options:
            group, _, option = (error.missing_cfg_file or "").rpartition("/")
            raise unknown(group, option, error.options) from None
        cause = next((e for e in (error.__cause__, error.__context__) if isinstance(e, OmegaConfBaseException)), error)
        key = getattr(cause, "full_key", None)
        if isinstance(cause, KeyError | AttributeError) and key:
            raise unknown("key", key, dict(flatten(Settings()))) from None
        lines = str(cause).strip().splitlines()
        raise InputError(f"{key}: {lines[0]}" if key else " ".join(lines[:3])) from None


def _check_added_keys(schema: Any, given: Any, prefix: str = "") -> None:
    """`+search={trails:1}` gets past Hydra, and `to_object` would drop it."""
    known = [field.name for field in dataclasses.fields(schema)]
    if not isinstance(given, DictConfig) or (missing := [key for key in known if key not in given.keys()]):  # noqa: SIM118
        raise InputError(f"{prefix}{missing[0] if isinstance(given, DictConfig) else ''} cannot be removed.")
    for key in given:
        if key not in known and f"{prefix}{key!s}" != "hydra":
            raise unknown("key", f"{prefix}{key!s}", [prefix + name for name in known])
        if dataclasses.is_dataclass(getattr(schema, str(key), None)):
            _check_added_keys(getattr(schema, str(key)), given[key], f"{prefix}{key!s}.")


def to_settings(config: DictConfig) -> Settings:
    with plain_errors():
        _check_added_keys(Settings(), config)
        values = OmegaConf.to_container(OmegaConf.masked_copy(config, list(vars(Settings()))), resolve=True)
    settings = _filled(Settings(), values)
    check(settings)
    return settings


def _filled(schema: Any, values: Any) -> Any:
    kind: Any = type(schema)
    if not dataclasses.is_dataclass(schema):
        return values
    return kind(**{key: _filled(getattr(schema, key), value) for key, value in values.items()})


def compose(overrides: Sequence[str], config_name: str = "config") -> tuple[Settings, Path]:
    """The settings and the run folder."""
    parsed = [parse(override) for override in overrides]
    check_keys(parsed)
    for override in parsed:
        if override.is_sweep_override():
            raise InputError(f"{override.input_line} is a sweep, which needs -m. For a list, write [a,b].")
    # The caller may be a Hydra application itself.
    callers, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with plain_errors(), hydra.initialize_config_module(CONFIG_MODULE, version_base=VERSION_BASE):
            config = hydra.compose(config_name, list(overrides), return_hydra_config=True)
            return to_settings(config), Path(config.hydra.run.dir)
    finally:
        GlobalHydra.instance().hydra = callers
