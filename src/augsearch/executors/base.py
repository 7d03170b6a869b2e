"""What the stages need of an executor."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import Self

from augsearch.child.work import Result, Trial, Workload
from augsearch.config.schema.run import Settings


class Executor(ABC):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.queue: deque[Trial] = deque()
        self.notes: list[str] = []  # faults that were survived, for the user

    @abstractmethod
    def load(self, work: Workload) -> None:
        """Use this workload from now on. Every earlier trial's result must have been collected."""

    def submit(self, trials: Iterable[Trial]) -> None:
        self.queue.extend(trials)

    @abstractmethod
    def collect(self) -> list[Result]:
        """Wait for some results. They come in any order."""

    def close(self) -> None:  # noqa: B027
        """Stop at once, leaving no process behind."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
