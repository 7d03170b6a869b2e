"""What the stages need of an executor."""

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterable
from typing import Self

from augsearch.child.work import Result, Trial, Workload
from augsearch.config.schema.run import Settings


class Executor(ABC):
    shares_disk = False  # whether children can write into the run folder
    has_workers = True  # or else children train in this process

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.accelerator = settings.trainer.accelerator  # resolved, where the executor knows its machines
        self.queue: deque[Trial] = deque()
        self.notes: list[str] = []  # faults that were survived, for the user
        self.retried: list[Result] = []  # the failed attempts, for the run's log of errors
        self.suspects: set[int] = set()  # trials that go alone, so that they cannot take others with them
        self._submitted: dict[int, Trial] = {}
        self._faults: Counter[int] = Counter()

    @abstractmethod
    def load(self, work: Workload) -> None:
        """Use this workload from now on. Every earlier trial's result must have been collected."""

    def capacity(self) -> int:
        """How many workers it runs."""
        return 1

    def expected_workers(self) -> int:
        """How many it will run once there is work for all."""
        return self.capacity()

    @abstractmethod
    def children_at_once(self) -> int:
        """Of the present workload."""

    def submit(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            self._submitted[trial.id] = trial
            self.queue.append(trial)

    def next_pack(self, most: int) -> list[Trial]:
        """From the queue."""
        pack = [self.queue.popleft()]
        while len(pack) < most and self.queue:
            if self.suspects & {pack[0].id, self.queue[0].id} or self.queue[0].setup != pack[0].setup:
                break
            pack.append(self.queue.popleft())
        return pack

    @abstractmethod
    def attempts(self) -> list[Result]:
        """Train from the queue, and wait for some results."""

    def collect(self) -> list[Result]:
        """Wait for some results. They come in any order, and an error comes only once its retries are spent."""
        results: list[Result] = []
        while not results:
            for result in self.attempts():
                trial = self._submitted[result.id]
                if result.faulted and self._faults[trial.id] < self.settings.executor.retries:
                    self._faults[trial.id] += 1
                    self.suspects.add(trial.id)
                    self.retried.append(result)
                    self.queue.appendleft(trial)
                else:
                    del self._faults[trial.id], self._submitted[trial.id]
                    self.suspects.discard(trial.id)
                    results.append(result)
        return results

    def close(self) -> None:  # noqa: B027
        """Stop at once, leaving no process behind."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
