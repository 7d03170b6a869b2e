"""What each step of a policy is worth: a linear fit over children that each leave some steps out."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augsearch.policy.policy import Policy, Step
from augsearch.policy.shorten import MOST_STEPS
from augsearch.stages.retrain import Child, Retrainer
from augsearch.stages.statistics import quantile

CHILDREN = 16
# Of the first 13 children, each step is missing from 4, and any two steps together from exactly one. That tells as much
# as six children for each step would, if they left out one at a time. The other children have every step.
_CYCLE, _MISSING = 13, (0, 1, 3, 9)


class Worth(NamedTuple):
    step: Step
    gain: float  # in reward
    deviation: float
    freedom: int

    def to_dict(self) -> dict[str, object]:
        margin = quantile(self.freedom + 1) * self.deviation
        return {"step": str(self.step), "difference": self.gain, "interval": [self.gain - margin, self.gain + margin]}


def _present(steps: int) -> np.ndarray:
    """(children, steps)."""
    child, step = np.indices((CHILDREN, steps))
    return (child >= _CYCLE) | ~np.isin((child + step) % _CYCLE, _MISSING)


def with_only(policy: Policy, steps: Sequence[Step]) -> Policy:
    always, after = ([step for step in own if step in steps] for own in (policy.always, policy.after))
    return dataclasses.replace(policy, always=tuple(always), after=tuple(after))


def worth_of_steps(retrain: Retrainer, policy: Policy) -> list[Worth]:
    """Nothing, unless the policy is one short list of steps."""
    steps = list(policy.steps())
    if policy.sub_policies or not 0 < len(steps) <= MOST_STEPS:
        return []
    present = _present(len(steps))
    policies = [with_only(policy, list(itertools.compress(steps, row))) for row in present]
    records = retrain.train([Child("ablation", own, index) for index, own in enumerate(policies)])
    rewards = np.array([record["reward"] for record in records], float)
    if np.isnan(rewards).any():  # a child diverged
        return []

    table = np.column_stack([np.ones(CHILDREN), present])
    covariance, freedom = np.linalg.inv(table.T @ table), CHILDREN - table.shape[1]
    gains = covariance @ table.T @ rewards
    deviations = np.sqrt(np.diag(covariance) * ((rewards - table @ gains) ** 2).sum() / freedom)
    return [Worth(step, float(gains[at]), float(deviations[at]), freedom) for at, step in enumerate(steps, 1)]
