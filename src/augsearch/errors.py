"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The command prints the message alone and exits with 2."""


class RunError(RuntimeError):
    """A run that cannot go on. The command prints the message alone and exits with 1."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = {str(option).lower(): str(option) for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    hint = f"Did you mean '{names[nearest[0]]}'?" if nearest else f"Choose from: {', '.join(names.values())}."
    return InputError(f"Unknown {what} '{name}'. {hint}")
