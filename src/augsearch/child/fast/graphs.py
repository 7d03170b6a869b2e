"""A training step replayed as one CUDA graph, since launching its kernels one by one takes far longer."""

import contextlib
import functools
from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UP = 1  # real steps that let cuDNN choose its kernels and the optimiser make its state


@functools.cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    # One for all graphs: every new stream keeps a cuBLAS workspace for good.
    return torch.cuda.Stream(device)


class Graphed:
    def __init__(self, step: Callable[[Tensor, Tensor], None]) -> None:
        self._step, self._calls = step, 0
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, images: Tensor, labels: Tensor) -> None:
        self._calls += 1
        if self._calls <= _WARM_UP + 1:
            main, side = torch.cuda.current_stream(), _stream(images.device)
            side.wait_stream(main)
            with torch.cuda.stream(side):
                if self._calls <= _WARM_UP:
                    self._step(images, labels)
                else:
                    self._capture(images.clone(), labels.clone())
            main.wait_stream(side)
        if self._calls > _WARM_UP:
            self._images.copy_(images)
            self._labels.copy_(labels)
            self._graph.replay()

    def _capture(self, images: Tensor, labels: Tensor) -> None:
        self._images, self._labels = images, labels
        self._graph.capture_begin(capture_error_mode="thread_local")
        try:
            self._step(images, labels)
        except BaseException:
            # Ending a broken capture fails too, which must not hide that memory ran out.
            with contextlib.suppress(RuntimeError):
                self._graph.capture_end()
            raise
        self._graph.capture_end()
