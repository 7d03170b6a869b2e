"""A run's config.yaml: writing it, and building on it to resume or to evaluate."""

import copy
import dataclasses
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from augsearch.config.compose import compose, plain_errors, to_settings
from augsearch.config.overrides import flatten, parse
from augsearch.config.schema.run import Settings
from augsearch.errors import InputError
from augsearch.files import write_text

# What may differ when a run goes on: its length, where the data lies, and the machinery.
_MAY_CHANGE = ("search.trials", "search.resume", "data.path", "data.max_", "executor", "trainer.accelerator")


def save(settings: Settings, folder: Path) -> None:
    write_text(
        folder / "config.yaml", yaml.safe_dump(dataclasses.asdict(settings), sort_keys=False, allow_unicode=True)
    )


def _literal(value: Any) -> Any:
    """The file is already resolved, so a `${` in it is text."""
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    return value.replace("${", r"\${") if isinstance(value, str) else value


def load(folder: Path) -> Settings:
    try:
        stored = yaml.safe_load((folder / "config.yaml").read_bytes())
        with plain_errors():
            return to_settings(OmegaConf.merge(OmegaConf.structured(Settings), _literal(dict(stored))))  # type: ignore[arg-type]
    except (OSError, yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{folder / 'config.yaml'} is missing or damaged: {error}") from None


def _keys(overrides: Sequence[str]) -> list[str]:
    return [parse(override).key_or_group for override in overrides]


def _copy(key: str, source: Any, target: Any) -> None:
    """A group, or one setting; for an entry of a mapping, that entry."""
    *groups, name = key.split(".")[:2]
    source, target = (reduce(getattr, groups, settings) for settings in (source, target))
    value = getattr(source, name)
    if isinstance(value, dict) and key.count(".") > 1:
        value = getattr(target, name) | value
    setattr(target, name, value)


def resumed(folder: Path, overrides: Sequence[str], trials: int, data_path: str | None) -> Settings:
    """The stored settings, with the length and data path of the last sitting, and then the overrides."""
    settings, typed = load(folder), compose(overrides)[0]
    settings.search.trials, settings.data.path = trials, data_path
    for key in _keys(overrides):
        if not key.startswith(_MAY_CHANGE):
            raise InputError(
                f"{key} cannot change when a run resumes. These can: search.trials, data.path, executor and its "
                "keys, trainer.accelerator."
            )
        _copy(key, typed, settings)
    return settings


def require_same(settings: Settings, folder: Path) -> None:
    stored = dict(flatten(load(folder)))
    for key, value in flatten(settings):
        if value != stored[key] and not key.startswith(_MAY_CHANGE):
            raise InputError(f"{folder} holds a run with {key}={stored[key]}, not {value}. Choose another folder.")


def home_of(policy: str) -> Path | None:
    """The run that a policy file, or a run folder given in its place, belongs to."""
    path = Path(policy)
    folder = (path if path.is_dir() else path.parent).absolute()
    if folder.parent.name == "history":
        folder = folder.parents[1]
    return folder if path.exists() and (folder / "run.json").exists() else None


def inherit(settings: Settings, overrides: Sequence[str], home: Path) -> Settings:
    """For `evaluate`: the data, split, child and final training of the policy's run, unless overridden."""
    keys, run = _keys(overrides), load(home)
    result = copy.deepcopy(settings)
    inherited = ["seed", "space.functions"]
    if "experiment" not in keys:
        inherited += [group for group in ("data", "child") if group not in keys]
        inherited += ["verdict.epochs"] * ("child.epochs" not in keys)
        inherited += ["verdict.train_size"] * (not {"data", "data.train_size"} & set(keys))
    for key in inherited:
        _copy(key, run, result)
    for key in keys:
        if key.startswith(tuple(inherited)):
            _copy(key, settings, result)
    return result
