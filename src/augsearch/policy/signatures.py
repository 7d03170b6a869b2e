"""How a user's function is called."""

import inspect
from collections.abc import Callable
from typing import Any

from augsearch.errors import InputError


def gets_magnitude(name: str, function: Callable[..., Any], wanted: bool) -> bool:
    """Whether to pass a magnitude after the image. One that needs it, but has no magnitudes, gets 1."""
    try:
        signature = inspect.signature(getattr(function, "forward", function))  # a Module's call takes anything
    except (TypeError, ValueError):  # a function written in C
        return wanted
    if not wanted and _accepts(signature, 1):
        return False
    if _accepts(signature, 2):
        return True
    if _accepts(signature, 1):
        raise InputError(f"'{name}' takes an image alone, so register it without magnitudes and signed.")
    raise InputError(f"'{name}' must take (image) or (image, magnitude), not {signature}.")


def _accepts(signature: inspect.Signature, arguments: int) -> bool:
    try:
        signature.bind(*[None] * arguments)
    except TypeError:
        return False
    return True
