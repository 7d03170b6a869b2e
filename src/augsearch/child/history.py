"""One child's validation results from epoch to epoch, and what its Result holds. Both paths score children here."""

import math
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from augsearch.child.work import DIVERGED, Workload
from augsearch.tasks import classification


class Outputs(NamedTuple):
    """What a child made of a held-out split."""

    logits: np.ndarray | None  # a module that logs its own metric need not give any
    logged: float | None = None

    @property
    def finite(self) -> bool:
        return (self.logits is None or bool(np.isfinite(self.logits).all())) and math.isfinite(self.logged or 0)


def validated(work: Workload, outputs: Outputs) -> dict[str, Any]:
    """Fields of a Result."""
    if not outputs.finite:
        return {"error": DIVERGED}
    objective, labels, logits = work.objective, work.val.labels, outputs.logits
    fields = {}
    if logits is not None:
        fields["val_accuracy"] = classification.score("accuracy", logits, labels, objective.balanced)
    if outputs.logged is not None:
        return fields | {"reward": objective.sign * outputs.logged, "val_score": outputs.logged}
    assert logits is not None
    fields["reward"] = classification.score(objective.reward, logits, labels, objective.balanced)
    return fields | ({"val_score": fields["reward"]} if objective.reward in ("auroc", "f1") else {})


def tested(work: Workload, outputs: Outputs) -> dict[str, Any]:
    """More fields of a Result."""
    assert work.test is not None
    if not outputs.finite:
        return {"error": DIVERGED, "reward": None}
    fields: dict[str, Any] = {"test_score": outputs.logged}
    if outputs.logits is not None:
        fields["predictions"] = outputs.logits.argmax(1)
        if work.objective.reward == "auroc":
            fields["test_values"] = classification.auroc_values(outputs.logits, work.test.labels)
    return fields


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
