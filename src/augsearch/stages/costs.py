"""A few training steps before the run begins. They show a mistake in the user's own parts, and what a child costs."""

import dataclasses
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from augsearch.child.work import Result, Trial, Workload
from augsearch.errors import InputError
from augsearch.executors.base import Executor
from augsearch.policy.policy import Policy, Step

_NOT_THE_USERS = str(Path(__file__).parents[1]), sys.base_prefix + "/lib"
_FEW = 2  # steps
_LONG_ENOUGH = 0.4  # seconds, to time a step by
# About as dear to apply as a searched one. Its border shows whether a loss can ignore such pixels.
_TYPICAL = Policy(
    ((Step("Sharpness", 0.5, 0.2),), (Step("Equalize", 0.5),)),
    (Step("HorizontalFlip", 0.5), Step("Rotate", 0.75, (0, 10)), Step("Elastic", 0.25, 0.01)),
    interpolation="bilinear",
    merge_warps=True,
)


class CannotTrain(InputError):
    def __init__(self, result: Result) -> None:
        # There is no run folder yet to keep the traceback in, so the last line of the user's own code is named.
        frames = re.findall(r'File "([^"]*)", line (\d+)', result.traceback or "")
        own = [(file, n) for file, n in frames if "-packages" not in file and not file.startswith(_NOT_THE_USERS)]
        place = f" (in {own[-1][0]}, line {own[-1][1]})" if own else ""
        super().__init__(f"A child cannot train. {result.error}{place}")


def _scoring(work: Workload) -> float:
    """The cost of a batch that is only scored, in training steps."""
    size = work.train.images.shape[2:]
    crop = map(min, size, work.task.crop or size)
    return (1 if work.frozen else 0.3) * math.prod(size) / math.prod(crop)


@dataclass(frozen=True)
class Cost:
    """Of one child, while every worker is busy."""

    setup: float  # seconds
    step: float
    step_pixels: int  # in the batches that were timed
    memory: int  # the peak of its worker, in bytes
    device_memory: int

    def seconds(self, work: Workload) -> float:
        validations = (work.child.epochs or 1) + 1 if work.validates_each_epoch else 1
        scored = (validations * len(work.val) + len(work.test or ())) / (work.child.batch_size or 1)
        step = self.step * work.step_pixels / self.step_pixels
        return self.setup + step * (work.steps + _scoring(work) * scored)


def _train(executor: Executor, steps: int) -> list[Result]:
    count = min(executor.children_at_once(), executor.settings.controller.m)
    executor.submit(Trial(id, id, _TYPICAL, steps=steps) for id in range(count))
    results: list[Result] = []
    while len(results) < count:
        results += executor.collect()
    executor.retried.clear()
    if sound := [result for result in results if not result.faulted]:
        return sound
    raise CannotTrain(results[0])


def measure(work: Workload, executor: Executor) -> Cost:
    """On the real workers and devices."""
    rows = work.task.examples(work.val.labels, work.child.batch_size or 1)
    few = dataclasses.replace(work.val, images=work.val.images[rows], labels=work.val.labels[rows])
    executor.load(dataclasses.replace(work, val=few, test=None, folds=1, log_folder=None))

    steps = fewest = min(_FEW, work.steps)
    _train(executor, steps)  # libraries load and kernels compile
    results = _train(executor, steps)
    seconds = shortest = fmean(result.seconds for result in results)
    while steps < work.steps and (steps == fewest or seconds < _LONG_ENOUGH):
        steps = min(work.steps, max(steps + 6, int(2 * steps * _LONG_ENOUGH / seconds)))
        results = _train(executor, steps)
        seconds = fmean(result.seconds for result in results)
    # Noise can make the longer training seem the quicker.
    step = max((seconds - shortest) / max(steps - fewest, 1), seconds / steps / 4)
    memory, device_memory = map(max, zip(*(result.memory for result in results), strict=True))
    return Cost(max(seconds - step * (steps + _scoring(work)), 0), step, work.step_pixels, memory, device_memory)
