"""Persistent single-threaded worker processes on this machine, which map one copy of the data."""

import contextlib
import hashlib
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from multiprocessing import reduction
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from augsearch import pickling
from augsearch.child.work import Trial, Workload
from augsearch.config.schema.run import Settings
from augsearch.executors.pool import TICK, WORKER_ENVIRONMENT, Event, Pool, Signal, Worker


def _kills_for_memory() -> str:
    """Linux's count of them, which is all that tells such a SIGKILL from any other."""
    statistics = Path("/proc/vmstat")
    return "".join(re.findall(r"oom_kill \d+", statistics.read_text())) if statistics.exists() else ""


class _Shared:
    """A workload whose arrays lie in a file without a name, so that not even SIGKILL leaves it behind."""

    def __init__(self, work: Workload) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        spans = []

        def store(buffer: Any) -> None:
            start = self.file.seek(self.file.tell() // 64 * 64 + 64)
            spans.append((start, start + self.file.write(buffer.raw())))

        content = pickling.dumps(work, store)
        self.file.flush()
        self.message = [os.path.abspath(entry) for entry in sys.path], content, spans  # noqa: PTH100


class _Process(Worker):
    def __init__(self, pool: "LocalExecutor", slot: int, lock: FileLock | None) -> None:
        super().__init__()
        self.slot, self._pool, self._lock = slot, pool, lock
        self._loaded: _Shared | None = None
        self._channel, theirs = socket.socketpair()
        # A send to a frozen worker gives up, and leaves it to the watch for hangs.
        self._channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 10, 0))
        self.connection = Connection(os.dup(self._channel.fileno()))
        self._log: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._kills = _kills_for_memory()
        arguments = theirs.fileno(), slot % pool.devices, os.getpid()
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps a user's `random.py` in the working directory from shadowing a library.
                [sys.executable, "-P", "-m", "augsearch.executors.local_worker", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=dict(os.environ) | WORKER_ENVIRONMENT,
                process_group=0,  # Ctrl-C is for the parent to handle
            )

    def start(self, trials: list[Trial]) -> None:
        shared, self._kills = self._pool.shared, _kills_for_memory()
        fresh, self._loaded = shared is not self._loaded, shared
        with contextlib.suppress(OSError):  # it has died, which `receive` reports
            self.connection.send((shared.message if fresh else None, trials))
            if fresh:
                reduction.sendfds(self._channel, [shared.file.fileno()])

    def receive(self) -> Event:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
        if status == -signal.SIGKILL and self._kills != _kills_for_memory():
            return Signal.OUT_OF_MEMORY
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 1000))
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        self.last_words = f"Exit status {status}. {last_line}"
        return Signal.DIED

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for resource in (self.connection, self._channel, self._log):
            resource.close()
        if self._lock:
            self._lock.release()


class LocalExecutor(Pool):
    """`lock_folder` holds the locks through which the parallel jobs of a sweep share cores and GPUs."""

    shares_disk = True
    workers: list[_Process]  # type: ignore[assignment]

    def __init__(self, settings: Settings, lock_folder: Path | None = None) -> None:
        super().__init__(settings)
        self._lock_folder, self.devices = lock_folder, 1
        # One worker is always needed, so it loads its libraries while this process loads its own.
        if lock_folder is None:
            self.workers.append(_Process(self, 0, None))
        from augsearch.child.devices import accelerator_name, cuda_failure, device_count

        try:
            self.accelerator = accelerator_name(settings.trainer.accelerator)
        except BaseException:
            self.close()
            raise
        if settings.trainer.accelerator == "auto" and self.accelerator == "cpu" and device_count("cuda"):
            self.notes.append(f"Training on the CPU, since CUDA cannot start ({cuda_failure()}).")
        self.devices = device_count(self.accelerator)
        first_round = min(self.capacity(), settings.controller.m, settings.search.trials)
        while lock_folder is None and len(self.workers) < first_round:
            self.workers.append(_Process(self, len(self.workers), None))

    def capacity(self) -> int:
        return self.settings.executor.workers or self.devices

    def on_cuda(self) -> bool:
        return self.accelerator == "cuda"

    def load(self, work: Workload) -> None:
        super().load(work)
        self.shared = _Shared(work)

    def new_worker(self) -> Worker | None:
        for slot in sorted(set(range(max(self.capacity(), self.devices))) - {w.slot for w in self.workers}):
            if self._lock_folder is None:
                return _Process(self, slot, None)
            # Jobs on other machines, or confined to other cores or GPUs, do not compete with this one.
            cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
            place = socket.gethostname(), cores, os.environ.get("CUDA_VISIBLE_DEVICES"), self.accelerator, slot
            lock = FileLock(self._lock_folder / hashlib.sha256(repr(place).encode()).hexdigest()[:16])
            with contextlib.suppress(Timeout):
                lock.acquire(blocking=False)
                return _Process(self, slot, lock)
        return None

    def listen(self) -> list[tuple[Worker, Event]]:
        ready = wait([worker.connection for worker in self.workers], TICK)
        return [(worker, worker.receive()) for worker in self.workers if worker.connection in ready]
