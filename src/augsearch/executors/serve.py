"""What every worker does, wherever it runs."""

import gc
import os
import time
from collections.abc import Callable

import torch
from numba.core import event

from augsearch.child.train import ChildTrainer, failure, is_out_of_memory
from augsearch.child.work import Trial, Workload
from augsearch.executors.pool import TICK, Event, Signal


class _Compiling(event.Listener):
    """Compiling the kernels takes a while, once, and is no hang."""

    def __init__(self, heartbeat: Callable[[], None]) -> None:
        self._heartbeat = heartbeat

    def on_start(self, _: object) -> None:
        self._heartbeat()

    on_end = on_start


class Server:
    def __init__(self, device: int, report_progress: Callable[[], None]) -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # weights that decay towards zero would slow every step
        # Lightning sets this, and torch's optimisers then search for NVIDIA's library at every step.
        os.environ.pop("PYTORCH_NVML_BASED_CUDA_CHECK", None)
        gc.freeze()  # so that collections skip the libraries' objects
        self._device, self._report_progress, self._reported = device, report_progress, 0.0
        event.register("numba:compile", _Compiling(self._heartbeat))

    def load(self, unpack: Callable[[], Workload]) -> None:
        """Unpacked with the first trials, so that whatever goes wrong is reported like any other failure."""
        self._unpack = unpack
        self._trainer: ChildTrainer | None = None

    def _heartbeat(self) -> None:
        if time.monotonic() - self._reported > TICK:
            self._reported = time.monotonic()
            self._report_progress()

    def train(self, trials: list[Trial]) -> Event:
        try:
            self._trainer = self._trainer or ChildTrainer(self._unpack(), self._device, self._heartbeat)
            return self._trainer.train(trials)
        except Exception as error:
            if is_out_of_memory(error):
                return Signal.OUT_OF_MEMORY
            if isinstance(error, torch.AcceleratorError):
                raise  # the device stays unusable in this process
            return [failure(trial, error) for trial in trials]
