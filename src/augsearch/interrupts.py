"""SIGINT and SIGTERM as an exception that is not lost."""

import signal
from typing import Any

received: list[int] = []


def _interrupt(number: int, _: Any) -> None:
    received.append(number)
    raise KeyboardInterrupt


def install() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)


def check() -> None:
    """Raise again if one came while Python was in a finaliser or a C callback, where exceptions vanish."""
    if received:
        raise KeyboardInterrupt
