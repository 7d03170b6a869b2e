"""Children in the calling process. It is slow, but a debugger works."""

from pathlib import Path

import torch
from pytorch_lightning.utilities.seed import isolate_rng

from augsearch.child.devices import accelerator_name
from augsearch.child.train import ChildTrainer
from augsearch.child.work import Result, Workload
from augsearch.config.schema.run import Settings
from augsearch.executors.base import Executor


class InlineExecutor(Executor):
    shares_disk = True
    has_workers = False

    def __init__(self, settings: Settings, lock_folder: Path | None = None) -> None:
        super().__init__(settings)
        self.accelerator = accelerator_name(self.accelerator)

    def load(self, work: Workload) -> None:
        self._trainer = ChildTrainer(work)

    def children_at_once(self) -> int:
        return (self.settings.executor.pack or 1) if self._trainer.work.packs else 1

    def attempts(self) -> list[Result]:
        with isolate_rng(include_cuda=torch.cuda.is_initialized()):
            return self._trainer.train(self.next_pack(self.children_at_once()))
