"""Children in the calling process. It is slow, but a debugger works and errors have tracebacks."""

import torch
from pytorch_lightning.utilities.seed import isolate_rng

from augsearch.child.train import Gym
from augsearch.child.work import Result, Workload
from augsearch.executors.base import Executor


class InlineExecutor(Executor):
    def load(self, work: Workload) -> None:
        self._gym = Gym(work)

    def collect(self) -> list[Result]:
        pack = min(self.settings.executor.pack or 1, len(self.queue)) if not self._gym.work.functions else 1
        with isolate_rng(include_cuda=torch.cuda.is_initialized()):
            return self._gym.train([self.queue.popleft() for _ in range(pack)])
