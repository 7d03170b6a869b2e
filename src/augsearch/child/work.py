"""What is handed to a worker, and what comes back."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from augsearch.config.schema.child import ChildSettings, TrainerSettings
from augsearch.data.dataset import Split
from augsearch.policy.extras import Views
from augsearch.policy.ops import Op
from augsearch.policy.policy import Policy

if TYPE_CHECKING:
    from torch import nn

    from augsearch.augment.foreign import ForeignTransform
    from augsearch.tasks.base import Task

DIVERGED = "The child diverged: its outputs are not finite. Try a lower child.lr."
Factory = Callable[..., Any]


def is_fault(error: str | None) -> bool:
    """An error says nothing about a policy. Only divergence does."""
    return error not in (None, DIVERGED)


@dataclass(frozen=True)
class Model:
    """What builds a fresh net for each child, and what may be done with such a net."""

    build: Callable[[], "nn.Module"]
    name: str
    packable: bool = False  # it keeps no state and decides nothing in Python, so it can be reused and captured
    small: bool = False  # a quick built-in one, and not what the user really trains
    lanes: bool = False  # the numba kernels have all its layers
    channels_last: bool = False
    bf16: bool = False  # it may get bf16 unasked
    bf16_size: tuple[int, ...] | None = None  # of the images on which that was found right and faster on CPU
    hooks: bool = False  # it is a LightningModule that trains itself


@dataclass(frozen=True)
class Parts:
    """What the user put in place of the child's own parts, or added to its Trainer."""

    module: Factory | None = None
    loss: Factory | None = None
    optimizer: Factory | None = None
    schedule: Factory | None = None
    interval: str = "step"  # of that schedule
    callbacks: tuple[Factory, ...] = ()
    loggers: tuple[Factory, ...] = ()
    trainer: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Monitor:
    """A metric that the child logs, which scores it in place of the task's own."""

    name: str
    mode: str

    @property
    def sign(self) -> int:
        """Makes a score a reward, of which more is always better."""
        return 1 if self.mode == "max" else -1


@dataclass(frozen=True)
class Workload:
    """All that the trials of one stage share."""

    train: Split
    val: Split
    test: Split | None  # only the verdict has one
    model: Model
    child: ChildSettings  # with epochs, batch_size, mean and std filled in
    trainer: TrainerSettings
    task: "Task"
    monitor: Monitor | None = None
    parts: Parts = field(default_factory=Parts)
    functions: dict[str, Op] = field(default_factory=dict)  # the user's own
    transforms: dict[str, "ForeignTransform"] = field(default_factory=dict)  # the user's rivals that are no policies
    keep_weights: bool = False
    frozen: bool = False  # the net only runs forwards
    folds: int = 1  # the first is the splits as they are; each other validates on a part of the training images
    log_folder: Path | None = None  # holds the children's own folders; None sends their files back instead

    @property
    def steps(self) -> int:
        return (self.child.epochs or 1) * math.ceil(len(self.train) / (self.child.batch_size or 1))

    @property
    def step_pixels(self) -> int:
        return min(self.child.batch_size or 1, len(self.train)) * math.prod(self.train.images.shape[2:])

    def held_out(self, fold: int) -> np.ndarray:
        """Which training images a fold after the first validates on."""
        assert self.train.places is not None
        return (self.train.places * (self.folds - 1)).astype(int) == fold - 1

    def in_fold(self, fold: int) -> "Workload":
        if not fold:
            return self
        held_out = self.held_out(fold)
        return dataclasses.replace(self, train=self.train.rows(~held_out) + self.val, val=self.train.rows(held_out))

    @property
    def is_checked_for_bf16(self) -> bool:
        return self.model.bf16_size == self.train.images.shape[2:] and not self.frozen

    @property
    def can_mix(self) -> bool:
        """The user's own loss or module may not take soft labels."""
        return self.task.mixes and not (self.model.hooks or self.parts.module or self.parts.loss)

    @property
    def can_average_views(self) -> bool:
        return self.task.reads_outputs and not self.task.placed and not self.monitor

    @property
    def is_customized(self) -> bool:
        """Whether the user has changed how children train."""
        own_parts = self.model.hooks or self.monitor or self.parts != Parts()
        return bool(own_parts or self.trainer.precision != "auto")

    @property
    def validates_each_epoch(self) -> bool:
        """Otherwise nothing would look at the validation of any epoch but the last."""
        parts = self.parts
        own = self.model.hooks or parts.module or parts.schedule or parts.callbacks or parts.loggers or parts.trainer
        return not self.frozen and bool(own or self.child.patience or self.child.log_curves)

    @property
    def needs_plain_path(self) -> str | None:
        """Why the fast path would not do what the plain one does, if it would not."""
        parts, trainer = self.parts, self.trainer
        reasons = {
            "child.compiled is off": not self.child.compiled,
            "the module trains by its own hooks": self.model.hooks or parts.module,
            "the net is not a built-in one": not self.model.packable,
            "it has its own loss, optimiser or schedule": parts.loss or parts.optimizer or parts.schedule,
            "it has callbacks or a logger": parts.callbacks or parts.loggers,
            "the Trainer has more arguments": parts.trainer,
            "the reward is a logged metric": self.monitor,
            # A pack would share one loss scale, so one child's overflow would skip the steps of all.
            f"the precision is {trainer.precision}": trainer.precision not in _FAST_PRECISIONS,
            "it trains on a TPU": trainer.accelerator == "tpu",
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    @property
    def packs(self) -> bool:
        """Whether children may train side by side. The user's own functions share one random state."""
        return not self.needs_plain_path and not self.functions


_FAST_PRECISIONS = ("auto", "32-true", "32", "bf16-mixed", "bf16")


@dataclass(frozen=True)
class StandIn:
    """A cheaper training that the search may use in place of the child's."""

    kind: str  # features, small or shrunk
    height: int
    width: int
    epochs: int


@dataclass(frozen=True)
class Trial:
    id: int
    seed: int
    policy: Policy
    folder: str = "child"  # for its logs and checkpoints, within the workload's
    transform: str | None = None  # one of the workload's, in place of the policy; such a child trains alone
    steps: int | None = None  # it stops after so many, and is only timed
    fold: int = 0
    views: tuple[Views, ...] = ()  # it is also scored under each of these sets

    @property
    def setup(self) -> tuple[object, ...]:
        """What the children of one pack must share."""
        return self.fold, self.policy.mix is None, self.views


@dataclass(frozen=True)
class Result:
    id: int
    seconds: float
    error: str | None = None  # why it has no reward
    traceback: str | None = None
    reward: float | None = None
    val_accuracy: float | None = None
    val_score: float | None = None  # in the verdict's metric, where that is not accuracy
    predictions: np.ndarray | None = None  # on the test split
    test_values: np.ndarray | None = None  # of each test image, where predictions do not give the metric
    kept: np.ndarray | None = None  # in place of both, for tasks with more than a number for each image
    test_score: float | None = None  # of a logged metric
    curves: list[dict[str, float]] = field(default_factory=list)  # one entry for each epoch
    weights: dict[str, Any] | None = None
    viewed: list[dict[str, Any]] = field(default_factory=list)  # fields of a Result, for each of the trial's views
    files: dict[str, bytes] = field(default_factory=dict)
    memory: tuple[int, int] = (0, 0)  # the peak bytes of its process and of its device

    @property
    def faulted(self) -> bool:
        return is_fault(self.error)
