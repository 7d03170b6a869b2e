"""A worker as it runs on a Ray cluster. A second thread answers for it while it trains."""

import os
import pickle
from typing import Any

import ray

from augsearch.child.work import Workload
from augsearch.executors.pool import Event


class Actor:
    def __init__(self) -> None:
        if not ray.get_gpu_ids():  # Ray may leave the node's GPUs in view of an actor that reserved none
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        from augsearch.executors.serve import Server  # here, so that the driver does not load Lightning

        self._beats, self._loaded = 0, None
        self._server = Server(0, self._beat)  # Ray shows each actor only its own GPU

    def _beat(self) -> None:
        self._beats += 1

    def beats(self) -> int:
        return self._beats

    def train(self, stored: list[Any], trials: list[Any]) -> Event:
        """The reference comes in a list, so that Ray does not fetch it for every call."""

        def unpack() -> Workload:
            content, buffers = ray.get(stored[0])
            return pickle.loads(content, buffers=buffers)

        if stored[0] != self._loaded:
            self._loaded = stored[0]
            self._server.load(unpack)
        return self._server.train(trials)
