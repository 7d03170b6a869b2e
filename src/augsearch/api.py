"""The Python interface. It runs the same code as the command."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from augsearch import request
from augsearch.config.compose import Composed, compose
from augsearch.config.overrides import for_hydra
from augsearch.data.source import TEST, TRAIN, VAL
from augsearch.errors import InputError
from augsearch.policy.policy import Policy
from augsearch.request import Objects, Outcome
from augsearch.start import start
from augsearch.storage.origins import home_of

Model = Callable[..., Any] | None
Rivals = Mapping[str, Any] | None


def _objects(train: Any, val: Any, test: Any, model: Model, rivals: Rivals, policy: Policy | None = None) -> Objects:
    if rivals and not (isinstance(rivals, Mapping) and all(isinstance(name, str) and name for name in rivals)):
        raise InputError("rivals must give each a name, as in rivals={'mine': my_transform}.")
    if train is None and (val is not None or test is not None):
        raise InputError("val and test need training data as well.")
    given = {TRAIN: train, VAL: val, TEST: test}
    return Objects({part: data for part, data in given.items() if data is not None}, model, policy, dict(rivals or {}))


def _composed(overrides: Sequence[str], objects: Objects, stored: bool = False) -> Composed:
    """`stored` says that a run's configuration lies under the overrides, rather than the defaults."""
    if isinstance(overrides, str):
        raise InputError(f"overrides must be a list of strings, such as [{overrides!r}].")
    typed = for_hydra(overrides, stored=stored)
    # Objects get the defaults of the `custom` options, not those of the sample digits and convnet.
    own = ["data=custom"] * bool(objects.data) + ["child=custom"] * (objects.model is not None)
    return dataclasses.replace(compose(own + typed), overrides=typed)


def search(
    train: Any = None,
    *,
    val: Any = None,
    test: Any = None,
    model: Model = None,
    rivals: Rivals = None,
    overrides: Sequence[str] = (),
) -> Outcome:
    """Search a policy, and return it with its verdict and run folder.

    Data is a torch Dataset of (image, label), a pair of arrays (images, labels) or a LightningDataModule; without
    any, the `data` group names it. Splits that are not given are carved from `train`. `model` builds a new net or
    LightningModule on each call, and gets `num_classes`, `in_channels` or `shape` if it has such parameters.
    `rivals` names transforms or policies that the verdict also compares with. `overrides` are the command's.
    """
    objects = _objects(train, val, test, model, rivals)
    return start(request.for_search(_composed(overrides, objects), objects))


def evaluate(
    policy: Policy | str | os.PathLike[str],
    train: Any = None,
    *,
    val: Any = None,
    test: Any = None,
    model: Model = None,
    rivals: Rivals = None,
    overrides: Sequence[str] = (),
) -> Outcome:
    """Train with a Policy, a policy file or a named recipe over several seeds, and score it beside any rivals."""
    name = None if isinstance(policy, Policy) else os.fspath(policy)
    objects = _objects(train, val, test, model, rivals, policy if isinstance(policy, Policy) else None)
    composed = _composed(overrides, objects, stored=bool(name and home_of(name)))
    if composed.document["policy"]:
        raise InputError("policy= cannot act here. The policy is the first argument of augsearch.evaluate.")
    composed = dataclasses.replace(composed, document=composed.document | {"policy": name})
    return start(request.for_evaluation(composed, objects))


def resume(
    run_dir: str | os.PathLike[str],
    train: Any = None,
    *,
    val: Any = None,
    test: Any = None,
    model: Model = None,
    rivals: Rivals = None,
    overrides: Sequence[str] = (),
) -> Outcome:
    """Continue or extend a run. Data, a model and rivals that came from Python must be passed again."""
    objects = _objects(train, val, test, model, rivals)
    composed = dataclasses.replace(_composed(overrides, objects, stored=True), folder=Path(run_dir))
    return start(request.for_resuming(composed, objects))
