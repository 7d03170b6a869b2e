"""One child's validation results from epoch to epoch, and what its Result holds. Both paths score children here."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from augsearch.child.work import DIVERGED, Workload
from augsearch.policy.extras import View, Views


class Outputs(NamedTuple):
    """What a child made of a held-out split."""

    kept: np.ndarray | None  # see Task.kept; a module that logs its own metric need not give any
    logged: float | None = None

    @property
    def finite(self) -> bool:
        return (self.kept is None or bool(np.isfinite(self.kept).all())) and math.isfinite(self.logged or 0)


def validated(work: Workload, outputs: Outputs) -> dict[str, Any]:
    """Fields of a Result."""
    if not outputs.finite:
        return {"error": DIVERGED}
    fields = {} if outputs.kept is None else work.task.validated(outputs.kept, work.val.labels)
    if work.monitor and outputs.logged is not None:
        return fields | {"reward": work.monitor.sign * outputs.logged, "val_score": outputs.logged}
    return fields


def tested(work: Workload, outputs: Outputs) -> dict[str, Any]:
    """More fields of a Result."""
    assert work.test is not None
    if not outputs.finite:
        return {"error": DIVERGED, "reward": None}
    fields = {} if outputs.kept is None else work.task.tested(outputs.kept, work.test.labels)
    return fields | {"test_score": outputs.logged}


def under_views(
    work: Workload, sets: Sequence[Views], plain: np.ndarray, kept: Callable[[View], np.ndarray]
) -> list[dict[str, Any]]:
    """Fields for each set, from the mean of `plain` and what is `kept` of each view. On the test split, if any."""
    once, scored = functools.cache(kept), tested if work.test else validated
    return [scored(work, Outputs(np.mean([plain, *map(once, views)], axis=0))) for views in sets]


def weights_of(net: nn.Module) -> dict[str, np.ndarray]:
    """Half precision becomes float32, since NumPy has no bf16."""
    tensors = {name: value.detach().cpu() for name, value in net.state_dict().items() if isinstance(value, Tensor)}
    return {
        name: (value.float() if value.is_floating_point() and value.itemsize < 4 else value).numpy().copy()
        for name, value in tensors.items()
    }


class History:
    def __init__(self, work: Workload) -> None:
        self._work = work
        self._best_reward = -math.inf
        self._stale_epochs = 0
        self.curves: list[dict[str, float]] = []

    @property
    def out_of_patience(self) -> bool:
        patience = self._work.child.patience
        return patience is not None and self._stale_epochs >= patience

    def add(self, fields: dict[str, Any], train_loss: float | None) -> bool:
        """Note an epoch's validation, and say whether it is the best so far."""
        self._stale_epochs += 1
        if "error" in fields:
            return False
        if self._work.child.log_curves:
            point = {"train_loss": train_loss, **{name: fields.get(name) for name in ("val_accuracy", "val_score")}}
            self.curves.append({name: value for name, value in point.items() if value is not None})
        if fields["reward"] <= self._best_reward:
            return False
        self._best_reward, self._stale_epochs = fields["reward"], 0
        return True
