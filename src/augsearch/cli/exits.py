"""Errors that users are meant to read, as one message and an exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from augsearch import interrupts
from augsearch.errors import InputError, RunError


@contextmanager
def exit_statuses() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # Libraries turn an interrupt into errors of their own, so the signal decides.
        if interrupts.received:
            sys.exit(128 + interrupts.received[0])
        if not isinstance(error, InputError | RunError | OSError):
            raise
        print(f"augsearch: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
