"""What the stages share."""

import sys
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from tqdm import tqdm

from augsearch.child.work import Result
from augsearch.config.schema.run import Settings
from augsearch.executors.base import Executor
from augsearch.storage.folder import RunFolder
from augsearch.storage.journal import Record


class Stage(IntEnum):
    SEARCH = 0
    PLAYOFF = 1
    VERDICT = 2


class Progress(tqdm):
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
    progress: Progress

    def seed(self, stage: Stage, index: int) -> int:
        return int(np.random.SeedSequence([self.settings.seed, stage, index]).generate_state(1)[0])

    def collect(self) -> list[Result]:
        results = self.executor.collect()
        while self.executor.notes:
            self.progress.write(self.executor.notes.pop(0), file=sys.stderr)
        return results


def outcome(result: Result) -> Record:
    """The part of a journal's line that every child has."""
    status = {"status": "failed", "error": result.error} if result.error else {"status": "ok"}
    return status | {"reward": result.reward, "val_accuracy": result.val_accuracy, "seconds": result.seconds}
