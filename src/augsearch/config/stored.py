"""A run's config.yaml: writing it, and building on it to resume or to evaluate."""

import copy
from pathlib import Path
from typing import Any

import yaml

from augsearch.config.compose import Composed
from augsearch.config.migrations import migrated
from augsearch.config.overrides import typed_keys
from augsearch.config.schema.fields import flatten, from_mapping, is_inside, to_mapping
from augsearch.config.schema.run import Settings
from augsearch.errors import InputError
from augsearch.files import write_text

# How the data is found and read. The run's fingerprint of its images shows whether a change did harm.
READING = ("images", "masks", "layout", "subfolders", "columns", "missing_labels", "alpha", "channels")
# What may differ when a run goes on: its length, where the data lies, and the machinery.
_MAY_CHANGE = (
    *("search.trials", "search.resume", "search.dry_run", "executor", "trainer.accelerator"),
    *("task", "data.path", "data.max_pixels", "data.max_gigabytes"),
    *(f"data.{name}" for name in READING),
)
_ABSENT = object()


def save(settings: Settings, folder: Path) -> None:
    write_text(folder / "config.yaml", yaml.safe_dump(to_mapping(settings), sort_keys=False, allow_unicode=True))


def load(folder: Path) -> dict[str, Any]:
    try:
        return to_mapping(from_mapping(Settings, migrated(yaml.safe_load((folder / "config.yaml").read_bytes()))))
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / 'config.yaml'} is missing or damaged: {error}") from None


def _copy(key: str, source: Any, target: dict[str, Any]) -> None:
    """The value at a dotted key. Where the source has none, the target loses its own."""
    *groups, name = key.split(".")
    for group in groups:
        source = source.get(group, {})
        if not isinstance(target.get(group), dict):
            target[group] = {}
        target = target[group]
    value = source.get(name, _ABSENT)
    if value is _ABSENT:
        target.pop(name, None)
    else:
        target[name] = copy.deepcopy(value)


def latest(folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    """The stored configuration, with what has changed since, as the run's run.json has it."""
    document = load(folder)
    document["search"]["trials"] = record["trials"]
    document["data"] |= record.get("reading", {})
    if record["data_path"]:
        document["data"]["path"] = record["data_path"]
    return document


def resumed(run: dict[str, Any], typed: Composed) -> dict[str, Any]:
    """A run's configuration with the overrides on top."""
    document = copy.deepcopy(run)
    keys = typed_keys(typed.overrides)
    for key in keys:
        if not is_inside(key, _MAY_CHANGE):
            raise InputError(
                f"{key} cannot change when a run resumes. These can: search.trials, data.path, executor and its "
                "keys, trainer.accelerator."
            )
        _copy(key, typed.document, document)
    document["search"]["resume"] = True
    return document


def require_same(settings: Settings, folder: Path) -> None:
    before, now = dict(flatten(load(folder))), dict(flatten(to_mapping(settings)))
    for key in now | before:
        if now.get(key) != before.get(key) and not is_inside(key, _MAY_CHANGE):
            raise InputError(
                f"{folder} holds a run with {key}={before.get(key)}, not {now.get(key)}. Choose another folder."
            )


def inherited(run: dict[str, Any], typed: Composed) -> dict[str, Any]:
    """For `evaluate`: the run's data, child and final training, with the overrides on top.

    A group whose option is chosen anew, by name or through an experiment, starts from that option.
    """
    keys = typed_keys(typed.overrides)
    kept = ["seed", "space.functions"]
    if "experiment" not in typed.choices:
        kept += ["search.reward"] * ("search.monitor" not in keys)
        if "data" not in keys:
            kept += ["task"] * ("task" not in keys)
            kept += ["data"] + ["verdict.train_size"] * ("data.train_size" not in keys)
        if "child" not in keys:
            kept += ["child", "callbacks", *(f"trainer.{name}" for name in run["trainer"] if name != "accelerator")]
            kept += ["search.monitor", "search.mode"] * ("search.reward" not in keys)
        kept += ["verdict.epochs"] * ("child.epochs" not in keys)
    document = copy.deepcopy(typed.document)
    for key in kept:
        _copy(key, run, document)
    if "child" in keys and "data" in kept and document["child"].get("pretrained"):
        document["data"]["image_size"] = None  # the size that its weights expect, rather than the search's
    for key in keys:
        if is_inside(key, kept):
            _copy(key, typed.document, document)
    return document
