"""The user's own image functions: those in the configuration registered, and those in use tried once."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from augsearch.augment.batch import call_custom
from augsearch.config import objects
from augsearch.errors import InputError, unknown
from augsearch.policy.ops import OPS, Op, custom_ops, register_op
from augsearch.policy.policy import Policy
from augsearch.seeding import seeded
from augsearch.spaces.space import Space
from augsearch.storage import fingerprints


def register(entries: Mapping[str, Any]) -> None:
    """They stay known, so that the run's policy can be used, but no later run searches them."""
    for name, entry in entries.items():
        key, known = f"space.functions.{name}", ("_target_", "magnitudes", "signed")
        if not isinstance(entry, dict):
            raise InputError(f"{key} must be like {{_target_:my_file.my_function,magnitudes:[0,1]}}.")
        for field in entry.keys() - set(known):
            raise unknown(f"key of {key}", field, known)
        function = objects.find(f"{key}._target_", entry.get("_target_"))
        register_op(name, function, entry.get("magnitudes"), signed=bool(entry.get("signed")))
        OPS[name] = dataclasses.replace(OPS[name], configured=True)


@contextmanager
def callers_kept() -> Iterator[None]:
    """A configured function takes the place of a registered one of its name only for as long as its run lasts."""
    registered = custom_ops()
    try:
        yield
    finally:
        OPS.update(registered)


def in_use(users: Iterable[object]) -> dict[str, Op]:
    """By those of them that are spaces or policies."""
    used = []
    for user in users:
        if isinstance(user, Policy):
            used += [step.op for step in user.steps()]
        elif isinstance(user, Space):
            used += [*user.functions, *(step.op for step in (*user.rules.fixed, *user.rules.after))]
    return dict(sorted({op.name: op for op in used if op.function}.items()))


def tried(op: Op, image: np.ndarray) -> fingerprints.Fingerprint:
    """One call, so that a broken function fails once and before the search."""
    try:
        with seeded(0):
            result = call_custom(op, torch.tensor(image), op.magnitude(0.7) or 0)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"'{op.name}' fails on an image {image.shape}. {type(error).__name__}: {error}") from None
    return fingerprints.of_code([op.function], np.append(result.numpy(), [*op.limits, *op.signs]))
