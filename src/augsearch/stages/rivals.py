"""What the user trains with today, to set the policy against: recipes, policy files and their own transforms."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from augsearch.augment.foreign import ForeignTransform
from augsearch.augment.transform import PolicyTransform
from augsearch.config import objects
from augsearch.data.dataset import Data
from augsearch.errors import InputError, unknown
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import RECIPES
from augsearch.request import FROM_PYTHON, PYTHON
from augsearch.seeding import seeded
from augsearch.storage import fingerprints
from augsearch.tasks.base import Task

Rival = Policy | ForeignTransform
_TAKEN = re.compile(r"policy( with .*)?|labels|search|joined( .*)?|(trial|gentle) \d+.*")  # a run's own


def _named(name: str, size: tuple[int, int]) -> Any:
    if name in RECIPES:
        return Policy.preset(name, size)
    if name.endswith(".json") or "/" in name or Path(name).exists():
        return Policy.load(Path(name) / "policy.json" if Path(name).is_dir() else name)
    if "." not in name:
        raise unknown("recipe", name, RECIPES)
    return objects.find("verdict.rivals", name)


def _targets(data: Data, task: Task) -> list[Any] | None:
    """Of the images that a transform is tried on."""
    return task.as_samples(task.stored(data.train.labels[:8].copy(), torch.device("cpu"))) if task.placed else None


def _rival(name: str, given: Any, data: Data, task: Task) -> Rival:
    if isinstance(given, str | Path):
        given = _named(str(given), data.shape[1:])
    if isinstance(given, PolicyTransform):
        given = given.policy
    if isinstance(given, Policy):
        return dataclasses.replace(given.plain, scale=None)
    if not callable(given):
        raise InputError(f"The rival {name} must be a recipe, a policy or a transform, not a {type(given).__name__}.")
    try:
        transform = given() if isinstance(given, type) else given
    except TypeError as error:
        raise InputError(f"The rival {name} is a class that needs arguments. Name an instance. {error}") from None
    with seeded(0):
        return ForeignTransform(name, transform, data.train.images[:8], _targets(data, task))


def find_rivals(entries: list[str], from_python: Mapping[str, Any], data: Data, task: Task) -> dict[str, Rival]:
    """By the names that the user gave. `entries` is verdict.rivals, which marks those from Python."""
    rivals = {}
    for entry in entries:
        name = entry.removeprefix(PYTHON)
        if name != entry and name not in from_python:
            raise InputError(f"This run's rival {name} {FROM_PYTHON}")
        rivals[name] = rival = _rival(name, from_python[name] if name != entry else name, data, task)
        if _TAKEN.fullmatch(name) or (name in RECIPES and rival != Policy.preset(name, data.shape[1:])):
            raise InputError(f"The name '{name}' is taken. Give that rival another.")
    return rivals


def fingerprint(transform: ForeignTransform, data: Data, task: Task) -> fingerprints.Fingerprint:
    with seeded(0):
        transform.seed(0)
        result, _ = transform.with_targets(torch.tensor(data.train.images[:8]), _targets(data, task))
    return fingerprints.of_code([transform.transform], result.numpy(), repr(transform.transform))
