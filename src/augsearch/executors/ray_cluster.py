"""Workers as actors on a Ray cluster. The data goes through the object store, so no disk is shared."""

import logging
import os
import signal
import sys
import threading
import time
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import ray

from augsearch.child.work import Trial, Workload
from augsearch.config.schema.run import Settings
from augsearch.cores import usable_cores
from augsearch.errors import InputError
from augsearch.executors.pool import TICK, WORKER_ENVIRONMENT, Event, Pool, Signal, Worker
from augsearch.executors.ray_actor import Actor


def _users_modules() -> list[ModuleType]:
    """Modules that are not installed, which the other machines therefore lack."""
    installed = (sys.prefix, sys.base_prefix)
    files = {name: getattr(m, "__dict__", {}).get("__file__") for name, m in list(sys.modules.items())}
    return [
        sys.modules[name]
        for name, file in files.items()
        if isinstance(file, str)
        and os.path.isabs(file)  # noqa: PTH117
        and not file.startswith(installed)
        and "-packages" not in file
        and sys.modules[name].__name__ == name
        and name.partition(".")[0] not in ("augsearch", "__main__")
    ]


class _Remote(Worker):
    def __init__(self, pool: "RayExecutor") -> None:
        super().__init__()
        self._pool, self._beats, self._asked = pool, 0, 0.0
        options = {"num_cpus": 1, "num_gpus": pool.gpu_share, "max_concurrency": 2}
        self._actor = ray.remote(Actor).options(**options).remote()
        self.training: Any = None
        self.probe: Any = None

    def start(self, trials: list[Trial]) -> None:
        self.training = self._actor.train.remote([self._pool.stored], trials)

    def awaited(self) -> list[Any]:
        if (self.training or not self.ready) and not self.probe and time.monotonic() - self._asked > 2 * TICK:
            self.probe, self._asked = self._actor.beats.remote(), time.monotonic()
        return [reference for reference in (self.training, self.probe) if reference]

    def receive(self, reference: Any) -> Event | None:
        try:
            answer = ray.get(reference)
        except ray.exceptions.OutOfMemoryError:
            return Signal.OUT_OF_MEMORY
        except ray.exceptions.RayError as error:
            self.last_words = str(error).strip().rpartition("\n")[2]
            return Signal.DIED
        if reference == self.training:
            self.training = None
            return answer
        moved, self._beats, self.probe = answer > self._beats, answer, None
        return Signal.READY if not self.ready else Signal.PROGRESS if moved else None

    def kill(self) -> None:
        ray.kill(self._actor)


class RayExecutor(Pool):
    workers: list[_Remote]  # type: ignore[assignment]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        address, self._owned = settings.executor.address, not ray.is_initialized()
        own_cluster = {"num_cpus": settings.executor.workers or usable_cores(), "include_dashboard": False}
        if self._owned:
            on_sigterm = signal.getsignal(signal.SIGTERM)
            try:
                ray.init(
                    address or "local",
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    runtime_env={"env_vars": WORKER_ENVIRONMENT},
                    **({} if address else own_cluster),  # type: ignore[arg-type]
                )
            except (ConnectionError, ValueError) as error:
                raise InputError(f"Cannot reach a Ray cluster at executor.address={address}: {error}") from None
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray puts in its own, which exits on the spot
        gpus = ray.cluster_resources().get("GPU", 0) if settings.trainer.accelerator != "cpu" else 0
        sharing = -(-(settings.executor.workers or 1) // gpus) if gpus else 0  # workers on each GPU
        self.gpu_share = int(1000 / sharing) / 1000 if gpus else 0
        self._looked, self._capacity = 0.0, 0

    def capacity(self) -> int:
        """It follows the cluster as nodes come and go."""
        if time.monotonic() - self._looked > 2 * TICK:
            resources, self._looked = ray.cluster_resources(), time.monotonic()
            cores, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
            room = min(cores, gpus / self.gpu_share) if self.gpu_share else cores
            self._capacity = max(1, int(min(room, self.settings.executor.workers or room)))
        return self._capacity

    def on_cuda(self) -> bool:
        return self.gpu_share > 0

    def load(self, work: Workload) -> None:
        super().load(work)
        buffers: list[Any] = []
        modules = _users_modules()
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            content = cloudpickle.dumps(work, protocol=5, buffer_callback=buffers.append)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        self.stored = ray.put((content, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]))

    def hire(self) -> Worker | None:
        return _Remote(self)

    def listen(self) -> list[tuple[Worker, Event]]:
        owners = {reference: worker for worker in self.workers for reference in worker.awaited()}
        ray.wait(list(owners), timeout=TICK)
        ready, _ = ray.wait(list(owners), num_returns=len(owners), timeout=0)
        events = [(owners[reference], owners[reference].receive(reference)) for reference in ready]
        return [(worker, event) for worker, event in events if event is not None]

    def close(self) -> None:
        super().close()
        if self._owned:
            ray.shutdown()
