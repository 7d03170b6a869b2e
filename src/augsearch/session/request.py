"""What the user asked for, and what they get back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from augsearch.config.schema.run import Settings
from augsearch.policy.policy import Policy

PYTHON = "<python>"  # in the config, stands for an object that was passed from Python
FROM_PYTHON = "came from Python. Pass it again to augsearch.resume or augsearch.evaluate."


@dataclass
class Request:
    settings: Settings
    folder: Path
    overrides: Sequence[str]  # as typed
    resuming: bool = False
    datasets: dict[int, Any] = field(default_factory=dict)  # from Python, by split
    model: Callable[..., Any] | None = None  # from Python
    policy: Policy | None = None  # from Python, to evaluate
    fingerprint: str | None = None  # that the data must have
    seats: Path | None = None  # shared with the other jobs of a sweep
    workdir: Path = field(default_factory=Path.cwd)  # where the user's own code and relative paths are


@dataclass(frozen=True)
class Outcome:
    policy: Policy
    run_dir: Path
    summary: dict[str, Any] = field(repr=False)  # as in summary.json

    @property
    def verdict(self) -> dict[str, Any] | None:
        return self.summary.get("verdict")
