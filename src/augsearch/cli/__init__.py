"""The command, and the Hydra application behind `search` and `evaluate`."""

from augsearch.cli.command import main

__all__ = ["main"]
