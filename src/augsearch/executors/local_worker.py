"""A worker process. It is started as a module, so the user's script is never run again."""

import mmap
import os
import pickle
import signal
import socket
import sys
import threading
import time
from functools import partial
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any

from augsearch.collector import collector_paused


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os.killpg(0, signal.SIGKILL)


def _unpack(content: bytes, spans: list[tuple[int, int]], shared: mmap.mmap) -> Any:
    return pickle.loads(content, buffers=[memoryview(shared)[start:stop] for start, stop in spans])


def main(descriptor: int, device: int, parent: int) -> None:
    # First, so that a parent killed during the slow imports leaves nothing behind either.
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    connection = Connection(descriptor)
    with collector_paused():
        from augsearch.executors.pool import Signal
        from augsearch.executors.serve import Server

        server = Server(device, partial(connection.send, Signal.PROGRESS))
    connection.send(Signal.READY)
    while True:
        workload, trials = connection.recv()
        if workload:
            sys.path[:], content, spans = workload
            with socket.socket(fileno=os.dup(descriptor)) as channel:
                (file,) = reduction.recvfds(channel, 1)
            server.load(partial(_unpack, content, spans, mmap.mmap(file, 0, access=mmap.ACCESS_READ)))
            os.close(file)
        connection.send(server.train(trials))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
