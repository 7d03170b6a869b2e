"""Evidence of what a run was made with, so that it never goes on with something else."""

import hashlib
import inspect
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from augsearch.errors import InputError

Fingerprint = dict[str, Any]


def of_code(objects: Iterable[Any], output: np.ndarray, description: str = "") -> Fingerprint:
    """The source of some classes or functions, and what they made of a fixed input.

    The source catches changes that the input does not show; the output catches changes in what they call.
    """
    digest = hashlib.sha256(re.sub(r" at 0x\w+", "", description).encode())
    for item in objects:
        with suppress(OSError, TypeError):  # a class from a notebook has no source
            digest.update(inspect.getsource(item).encode())
    values = np.nan_to_num(output.astype(np.float64).ravel())
    sums = [float(part @ np.cos(np.arange(len(part)))) for part in np.array_split(values, 8)]
    return {"digest": digest.hexdigest(), "output": sums}


def require_same(stored: Mapping[str, Fingerprint], present: Mapping[str, Fingerprint]) -> None:
    for what, before in stored.items():
        now = present.get(what)
        # Another machine rounds differently.
        scale = 1e-2 * max(map(abs, before.get("output", [0])))
        close = now and np.allclose(before.get("output", 0), now.get("output", 0), rtol=0, atol=scale)
        if not now or now["digest"] != before["digest"] or not close:
            raise InputError(f"The {what} has changed since this run began. Restore it, or start a new search.")
