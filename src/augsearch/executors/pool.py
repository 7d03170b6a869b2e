"""Keeps workers busy, and survives those that die, hang or run out of memory."""

import math
import time
from abc import ABC, abstractmethod
from enum import Enum

from augsearch import interrupts
from augsearch.child.work import Result, Trial, Workload
from augsearch.config.schema.run import Settings
from augsearch.errors import RunError
from augsearch.executors.base import Executor

TICK = 0.5  # seconds between looks at the workers
_WARMING = 10  # more seconds for a worker's first step, in which libraries set themselves up
_STARTING = 60  # more seconds for a worker to load its libraries
_CUDA_PACK = 32
WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # glibc would hand each step's buffers back to the system, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


class Signal(Enum):
    READY = "ready"
    PROGRESS = "progress"
    OUT_OF_MEMORY = "ran out of memory"
    DIED = "died"
    HUNG = "hung"


Event = Signal | list[Result]


class Worker(ABC):
    def __init__(self) -> None:
        self.trials: list[Trial] = []  # what it is training
        self.ready = False  # it gets no trial before, so one that never starts holds nothing up
        self.silence: float = -_STARTING
        self.last_words = ""

    @abstractmethod
    def start(self, trials: list[Trial]) -> None:
        """Train these as one pack, on the pool's present workload."""

    @abstractmethod
    def kill(self) -> None: ...


class Pool(Executor):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.workers: list[Worker] = []
        self._limit, self._pack_limit = math.inf, 1024  # lowered when memory runs out
        self._false_starts = 0

    @abstractmethod
    def on_cuda(self) -> bool: ...

    @abstractmethod
    def new_worker(self) -> Worker | None:
        """A new worker, or None while there is no room for one."""

    @abstractmethod
    def listen(self) -> list[tuple[Worker, Event]]:
        """What has happened, waiting up to TICK for something."""

    def load(self, work: Workload) -> None:
        default = _CUDA_PACK if self.on_cuda() else 1  # packing pays only in a CUDA graph
        self._pack = (self.settings.executor.pack or default) if work.packs else 1

    def children_at_once(self) -> int:
        return self.expected_workers() * min(self._pack, self._pack_limit)

    def _dispatch(self) -> None:
        free = [worker for worker in self.workers if not worker.trials]
        while len(free) < len(self.queue) and len(self.workers) < min(self.capacity(), self._limit):
            if not (added := self.new_worker()):
                break
            self.workers.append(added)
            free.append(added)
        share = min(math.ceil(len(self.queue) / max(len(free), 1)), self._pack, self._pack_limit)
        for worker in free:
            if worker.ready and self.queue:
                worker.trials = self.next_pack(share)
                worker.start(worker.trials)

    def attempts(self) -> list[Result]:
        results: list[Result] = []
        self._dispatch()
        while not results:
            interrupts.check()
            before = time.monotonic()
            events = self.listen()
            # Time in which this process did not run, as on a sleeping laptop, is not held against anyone.
            waited = min(time.monotonic() - before, 2 * TICK)
            for worker in self.workers:
                worker.silence += waited * bool(worker.trials or not worker.ready)
            for worker, event in events:
                results += self._handle(worker, event)
            for worker in [w for w in self.workers if w.silence > self.settings.executor.hang_seconds]:
                results += self._handle(worker, Signal.HUNG)
            self._dispatch()
        return results

    def _handle(self, worker: Worker, event: Event) -> list[Result]:
        if worker not in self.workers:
            return []
        if event is Signal.READY:
            worker.ready, worker.silence, self._false_starts = True, -_WARMING, 0
            return []
        worker.silence = 0
        if isinstance(event, list):
            worker.trials = []
            return event
        if event is Signal.PROGRESS:
            return []
        self.workers.remove(worker)
        worker.kill()
        if event is Signal.OUT_OF_MEMORY:
            self._shrink(len(worker.trials))
            self.queue.extendleft(reversed(worker.trials))
            return []
        if not worker.ready:
            self._note_false_start(worker, event)
            return []
        self.notes.append(f"A worker {event.value} and was replaced.")
        error = f"Its worker {event.value}. {worker.last_words}".strip()
        if len(worker.trials) > 1:  # only one of them may be at fault, so none has had its attempt yet
            self.queue.extendleft(reversed(worker.trials))
            self.suspects.update(trial.id for trial in worker.trials)
            return []
        return [Result(trial.id, 0.0, error) for trial in worker.trials]

    def _note_false_start(self, worker: Worker, event: Signal) -> None:
        if event is Signal.DIED:
            self._false_starts += 1
            if self._false_starts > 3 * self.capacity():
                raise RunError(f"Workers die as they start. {worker.last_words}")
        elif not any(other.ready for other in self.workers):
            seconds = self.settings.executor.hang_seconds + _STARTING
            raise RunError(
                f"No worker has started in {seconds:.0f} seconds. To wait longer, raise executor.hang_seconds."
            )

    def _shrink(self, pack: int) -> None:
        """The trials are not at fault, so they are never scored for it."""
        if pack > 1:
            self._pack_limit = pack // 2
            self.notes.append(f"Out of memory: packs now hold at most {self._pack_limit}.")
        elif self.workers or min(self.capacity(), self._limit) > 1:
            self._limit = max(1, len(self.workers))
            self.notes.append(f"Out of memory: going on with {self._limit} worker(s).")
        else:
            raise RunError("One child alone runs out of memory. Lower child.batch_size or data.image_size.")

    def close(self) -> None:
        while self.workers:
            self.workers.pop().kill()
