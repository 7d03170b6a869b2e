"""What the stages share."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from tqdm import tqdm

from augsearch.child.work import Result, Trial, Workload, is_fault
from augsearch.config.schema.run import Settings
from augsearch.errors import RunError
from augsearch.executors.base import Executor
from augsearch.storage.folder import RunFolder
from augsearch.storage.journal import Record


class Stage(IntEnum):
    SEARCH = 0
    PLAYOFF = 1
    VERDICT = 2
    CHECK = 3
    FOLDS = 4
    ABLATION = 5


class ProgressBar(tqdm):
    """One bar over all the children of a run."""

    monitor_interval = 0
    _timing = False

    def __init__(self, children: int) -> None:
        super().__init__(
            desc="starting",
            total=children,
            bar_format="{desc:8} {percentage:3.0f}%|{bar}| {n}/{total} children, {remaining} left{postfix}",
            mininterval=0.2 if sys.stderr.isatty() else 20,  # a log file needs few lines
            miniters=1,
            smoothing=0.03,
            dynamic_ncols=True,
        )

    def advance(self, children: int) -> None:
        if self._timing:
            self.update(children)
        else:  # the wait for the first children was mostly start-up, and says nothing of the pace
            self._timing, self.last_print_t = True, self._time()
            self.skip(children)

    def skip(self, children: int) -> None:
        """Count work that was already done, without letting it shorten the time left."""
        self.n += children
        self.last_print_n += children


@dataclass
class Context:
    settings: Settings
    folder: RunFolder
    executor: Executor
    progress: ProgressBar
    seconds: Counter[str] = field(default_factory=Counter)
    counted: set[str] = field(default_factory=set)  # retrainings that the bar has had
    _loaded: Workload | None = None
    _folders: dict[int, str] = field(default_factory=dict)

    def seed(self, stage: Stage, index: int) -> int:
        return int(np.random.SeedSequence([self.settings.seed, stage, index]).generate_state(1)[0])

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - began  # type: ignore[assignment]

    def load(self, work: Workload) -> None:
        """Workers keep what they have built for a workload for as long as it stays."""
        if work is not self._loaded:
            self._loaded = work
            self.executor.load(work)

    def submit(self, trials: Iterable[Trial]) -> None:
        for trial in sorted(trials, key=lambda trial: str(trial.setup)):  # so that packs fill
            self._folders[trial.id] = trial.folder
            self.executor.submit([trial])

    def collect(self) -> list[Result]:
        """Some results, with their errors and logs kept in the run folder."""
        executor = self.executor
        results = executor.collect()
        while executor.notes:
            self.progress.write(executor.notes.pop(0), file=sys.stderr)
        while executor.retried:
            result = executor.retried.pop(0)
            self.folder.log_error(f"{self._folders[result.id]}, tried again", result.traceback or result.error or "")
        for result in results:
            child = self._folders.pop(result.id)
            self.folder.write_children(result.files)
            if result.faulted:
                self.folder.log_error(child, result.traceback or result.error or "")
        return results

    def failure(self, what: str, error: str) -> RunError:
        where = f"\nSee {self.folder / 'errors.log'}." if is_fault(error) else ""
        return RunError(f"{what} {error}{where}")


def outcome(result: Result) -> Record:
    """The part of a journal's line that every child has."""
    status = {"status": "failed", "error": result.error} if result.error else {"status": "ok"}
    score = {} if result.val_score is None else {"val_score": result.val_score}
    return status | {"reward": result.reward, "val_accuracy": result.val_accuracy, **score, "seconds": result.seconds}
