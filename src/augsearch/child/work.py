"""What is handed to a worker, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from augsearch.config.schema.child import ChildSettings, TrainerSettings
from augsearch.data.dataset import Split
from augsearch.policy.ops import Op
from augsearch.policy.policy import Policy

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Workload:
    """All that the trials of one stage share."""

    train: Split
    val: Split
    test: Split | None  # only the verdict has one
    make_net: Callable[[], "nn.Module"]
    child: ChildSettings  # with epochs, mean and std filled in
    trainer: TrainerSettings
    reward: str
    balanced: bool  # every class counts equally
    keep_weights: bool = False
    functions: dict[str, Op] = field(default_factory=dict)  # the user's own


@dataclass(frozen=True)
class Trial:
    id: int
    seed: int
    policy: Policy


@dataclass(frozen=True)
class Result:
    id: int
    seconds: float
    error: str | None = None  # why it failed
    reward: float | None = None
    val_accuracy: float | None = None
    predictions: np.ndarray | None = None  # on the test split
    curves: list[dict[str, float]] = field(default_factory=list)  # one entry for each epoch
    weights: dict[str, Any] | None = None
