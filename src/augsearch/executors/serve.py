"""What every worker does, wherever it runs."""

import gc
import os
import time
import traceback
from collections.abc import Callable

import torch
from numba.core import event

from augsearch.child.train import Gym
from augsearch.child.work import Result, Trial, Workload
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
        self._gym: Gym | None = None

    def _heartbeat(self) -> None:
        if time.monotonic() - self._reported > TICK:
            self._reported = time.monotonic()
            self._report_progress()

    def train(self, trials: list[Trial]) -> Event:
        start = time.perf_counter()
        try:
            self._gym = self._gym or Gym(self._unpack(), self._device, self._heartbeat)
            return self._gym.train(trials)
        except Exception as error:
            # Torch's CPU allocator, MPS and CUDA's own libraries raise a plain RuntimeError.
            phrases = "can't allocate memory", "out of memory", "ALLOC_FAILED"
            if isinstance(error, MemoryError | torch.OutOfMemoryError) or any(p in str(error) for p in phrases):
                return Signal.OUT_OF_MEMORY
            if isinstance(error, torch.AcceleratorError):
                raise  # the device stays unusable in this process
            cause = traceback.format_exception_only(error)[-1].strip()
            return [Result(trial.id, round(time.perf_counter() - start, 4), cause) for trial in trials]
