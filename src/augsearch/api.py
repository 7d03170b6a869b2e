"""The Python interface. It runs the same code as the command."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from augsearch.config import stored
from augsearch.config.compose import compose
from augsearch.config.overrides import for_hydra
from augsearch.data.source import TEST, TRAIN, VAL
from augsearch.errors import InputError
from augsearch.policy.policy import Policy
from augsearch.session import commands
from augsearch.session.request import PYTHON, Outcome, Request
from augsearch.session.start import start

Model = Callable[..., Any] | None


def _typed(overrides: Sequence[str], train: Any = None, model: Model = None) -> list[str]:
    if isinstance(overrides, str):
        raise InputError(f"overrides must be a list of strings, such as [{overrides!r}].")
    typed = [for_hydra(override, sweeping=False) for override in overrides]
    # Objects from Python get the defaults of the `custom` options, not those of the sample digits and convnet.
    own = ["data=custom"] * (train is not None) + ["child=custom"] * (model is not None)
    return own + typed


def _start(request: Request, train: Any, val: Any, test: Any, model: Model) -> Outcome:
    given = {TRAIN: train, VAL: val, TEST: test}
    request.datasets, request.model = {part: data for part, data in given.items() if data is not None}, model
    if request.datasets and train is None:
        raise InputError("val and test need training data as well.")
    return start(request)


def search(
    train: Any = None, *, val: Any = None, test: Any = None, model: Model = None, overrides: Sequence[str] = ()
) -> Outcome:
    """Search a policy, and return it with its verdict and run folder.

    Data is a torch Dataset of (image, label) or a pair of arrays (images, labels); without any, the `data`
    group names it. Splits that are not given are carved from `train`. `model` builds a new net on each call,
    and gets `num_classes`, `in_channels` or `shape` if it has such parameters. `overrides` are the command's.
    """
    typed = _typed(overrides, train, model)
    return _start(commands.for_search(*compose(typed), typed), train, val, test, model)


def evaluate(
    policy: Policy | str | os.PathLike[str],
    train: Any = None,
    *,
    val: Any = None,
    test: Any = None,
    model: Model = None,
    overrides: Sequence[str] = (),
) -> Outcome:
    """Train with a Policy, a policy file or a named recipe over several seeds, and measure test accuracy."""
    typed = _typed(overrides, train, model)
    settings, folder = compose(typed)
    if not isinstance(policy, Policy) and stored.home_of(os.fspath(policy)):
        typed = _typed(overrides)  # so that the run's split and training recipe carry over to these objects
    settings.policy = PYTHON if isinstance(policy, Policy) else os.fspath(policy)
    request = commands.for_evaluation(settings, folder, typed)
    request.policy = policy if isinstance(policy, Policy) else None
    return _start(request, train, val, test, model)


def resume(
    run_dir: str | os.PathLike[str],
    train: Any = None,
    *,
    val: Any = None,
    test: Any = None,
    model: Model = None,
    overrides: Sequence[str] = (),
) -> Outcome:
    """Continue or extend a run. Data and a model that came from Python must be passed again."""
    return _start(commands.for_resuming(Path(run_dir), _typed(overrides)), train, val, test, model)
