"""Workers as actors on a Ray cluster. The data goes through the object store, so no disk is shared."""

import logging
import math
import os
import signal
import sys
import threading
import time
from collections import Counter
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from augsearch import pickling
from augsearch.child.work import Trial, Workload
from augsearch.config.schema.run import Settings
from augsearch.cores import usable_cores
from augsearch.errors import InputError, RunError
from augsearch.executors.pool import TICK, WORKER_ENVIRONMENT, Event, Pool, Signal, Worker
from augsearch.executors.ray_actor import Actor
from augsearch.executors.ray_reservations import Reservations

_GPU_SHARE = 0.001  # enough to be shown the reserved GPU, and little enough for many workers to share it
_NICENESS = "RAY_worker_niceness"  # Ray's default of 15 leaves a worker 3% of a core that anything else wants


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
    def __init__(self, pool: "RayExecutor", reservation: Any) -> None:
        super().__init__()
        self._pool, self._beats, self._asked = pool, 0, 0.0
        self.reservation = reservation
        environment = WORKER_ENVIRONMENT | {_NICENESS: os.environ.get(_NICENESS, "0")}
        options = {
            "num_cpus": 0,  # the reservation holds the core
            "num_gpus": _GPU_SHARE if pool.on_cuda() else 0,
            "scheduling_strategy": PlacementGroupSchedulingStrategy(reservation, 0),
            "runtime_env": {"env_vars": environment},
            "max_concurrency": 2,
        }
        self._actor = ray.remote(Actor).options(**options).remote()
        self.moving = False  # it is to be replaced by one on a less crowded GPU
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
                    **({} if address else own_cluster),  # type: ignore[arg-type]
                )
            except (ConnectionError, ValueError) as error:
                raise InputError(f"Cannot reach a Ray cluster at executor.address={address}: {error}") from None
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray puts in its own, which exits on the spot
        self._reservations = Reservations(self._wants_gpus())
        self._updated, self._without_room = 0.0, 0.0
        if self._owned and not address and self.on_cuda() and not ray.cluster_resources().get("GPU"):
            self.close()
            raise InputError(f"trainer.accelerator={settings.trainer.accelerator}, but Ray finds no GPU here. Use cpu.")

    def _wants_gpus(self) -> bool:
        accelerator = self.settings.trainer.accelerator
        if accelerator == "auto":
            return bool(ray.cluster_resources().get("GPU"))
        return accelerator in ("cuda", "gpu")

    def capacity(self) -> int:
        """It follows the cluster as nodes come and go. `new_worker` says whether there is room."""
        present = len(self._reservations.granted)
        return self.settings.executor.workers or max(present, 1)

    def expected_workers(self) -> int:
        present = ray.cluster_resources().get("GPU" if self.on_cuda() else "CPU", 0)
        return self.settings.executor.workers or max(int(present), 1)

    def on_cuda(self) -> bool:
        return self._reservations.gpu

    def load(self, work: Workload) -> None:
        # Only between workloads, so that trials which are compared train on one kind of device.
        if self._wants_gpus() != self.on_cuda():
            self._release()
            self._reservations = Reservations(not self.on_cuda())
        super().load(work)
        buffers: list[Any] = []
        modules = _users_modules()
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            content = pickling.dumps(work, buffers.append)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        self.stored = ray.put((content, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]))

    def new_worker(self) -> Worker | None:
        """Only on what is granted, so a worker never waits for the autoscaler."""
        crowds = self._crowds()
        if not crowds:
            return None
        emptiest = min(crowds, key=crowds.__getitem__)
        may_share = self.on_cuda() and self.settings.executor.workers
        return _Remote(self, emptiest) if may_share or not crowds[emptiest] else None

    def _crowds(self) -> dict[Any, int]:
        """The number of workers that stay on each granted reservation."""
        counts = Counter(worker.reservation for worker in self.workers if not worker.moving)
        return {reservation: counts[reservation] for reservation in self._reservations.granted}

    def _wanted(self) -> int:
        """How many cores or GPUs there is work for."""
        busy = sum(bool(worker.trials) for worker in self.workers)
        wanted = busy + math.ceil(len(self.queue) / self._pack)
        if self.on_cuda():  # packs shrink to use the GPUs that are there, but none is ordered for less than a pack
            present = int(ray.cluster_resources().get("GPU", 0))
            wanted = max(wanted, min(present, busy + len(self.queue)))
        return int(min(wanted, self.settings.executor.workers or wanted, self._limit))

    def _follow_cluster(self) -> None:
        if time.monotonic() - self._updated > TICK:
            self._updated = time.monotonic()
            self._reservations.update(self._wanted(), [worker.reservation for worker in self.workers])
            self._without_room = 0 if self._reservations.granted else self._without_room + TICK
        if self._without_room > self.settings.executor.hang_seconds:
            raise RunError(
                f"The Ray cluster has had no free {'GPU' if self.on_cuda() else 'core'} for "
                f"{self.settings.executor.hang_seconds:g} seconds. Add a node, or raise executor.hang_seconds."
            )
        for worker in [worker for worker in self.workers if not worker.trials]:
            self._move_if_crowded(worker)
            if worker.moving or worker.reservation not in self._reservations.granted:
                self.workers.remove(worker)
                worker.kill()

    def _move_if_crowded(self, worker: _Remote) -> None:
        """For an idle worker, once a GPU has joined that has at least two workers fewer than its own."""
        crowds = self._crowds() if self.on_cuda() else {}
        if crowds.get(worker.reservation, 0) > min(crowds.values(), default=0) + 1:
            worker.moving, worker.ready = True, False

    def listen(self) -> list[tuple[Worker, Event]]:
        self._follow_cluster()
        owners = {reference: worker for worker in self.workers for reference in worker.awaited()}
        if not owners:
            time.sleep(TICK)
            return []
        ray.wait(list(owners), timeout=TICK)
        ready, _ = ray.wait(list(owners), num_returns=len(owners), timeout=0)
        events = [(owners[reference], owners[reference].receive(reference)) for reference in ready]
        for worker, event in events:
            if isinstance(event, list):  # before the pool gives it more
                self._move_if_crowded(worker)
        return [(worker, event) for worker, event in events if event is not None]

    def _release(self) -> None:
        super().close()
        self._reservations.release()

    def close(self) -> None:
        self._release()
        if self._owned:
            ray.shutdown()
