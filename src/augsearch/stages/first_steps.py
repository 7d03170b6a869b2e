"""A few training steps before the run begins, so that a mistake in the user's own parts is told once."""

import dataclasses
import re
import sys
from pathlib import Path

import numpy as np

from augsearch.child.work import Parts, Trial, Workload
from augsearch.data.dataset import Split
from augsearch.errors import InputError
from augsearch.executors.base import Executor
from augsearch.policy.policy import Policy

_NOT_THE_USERS = str(Path(__file__).parents[1]), sys.base_prefix + "/lib"


def _place(traceback: str | None) -> str:
    """The last line of the user's own code on the way to an error. There is no run folder yet to keep more in."""
    frames = re.findall(r'File "([^"]*)", line (\d+)', traceback or "")
    own = [(file, line) for file, line in frames if "-packages" not in file and not file.startswith(_NOT_THE_USERS)]
    return f" (in {own[-1][0]}, line {own[-1][1]})" if own else ""


def try_training(work: Workload, executor: Executor, keep_weights: bool) -> None:
    """On the real device, if the user has changed how children train."""
    if not (work.model.hooks or work.objective.monitor or work.parts != Parts() or work.trainer.precision != "auto"):
        return
    rows = np.unique(np.linspace(0, len(work.val) - 1, 2 * (work.child.batch_size or 1)).astype(int))
    few = Split(work.val.images[rows], work.val.labels[rows], [])
    objective = dataclasses.replace(work.objective, reward="accuracy")  # so few images may lack a class
    child = work.child if work.needs_plain_path else dataclasses.replace(work.child, compiled=False)
    executor.load(
        dataclasses.replace(
            work, val=few, child=child, objective=objective, keep_weights=keep_weights, probing=True, log_folder=None
        )
    )
    executor.submit([Trial(0, 0, Policy())])
    (result,) = executor.collect()
    executor.retried.clear()
    if result.faulted:
        raise InputError(f"A child cannot train. {result.error}{_place(result.traceback)}")
