"""Which functions helped or hurt: a linear fit of the reward to each function's dose."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augsearch.policy.ops import OPS
from augsearch.stages.statistics import quantile

_FEWEST_SPARE_TRIALS = 12  # beyond one for each function, to tell the noise by
_FEWEST_USES = 5  # trials with a function, or at another dose than its commonest


def doses(policy: Mapping[str, Any]) -> Counter[str]:
    """Probability times strength, per image. From the JSON, since a user's function may not be registered."""
    total: Counter[str] = Counter()
    shared = [(1, " (always on)", policy["always"])]
    shared += [(len(policy["sub_policies"]), "", steps) for steps in policy["sub_policies"]]
    for among, suffix, steps in shared:
        for step in steps:
            op, magnitude = OPS.get(step["function"]), step.get("magnitude")
            weakest = op.levels[0] if op and op.levels else 0
            ends = magnitude if isinstance(magnitude, list) else [weakest + 1 if magnitude is None else magnitude]
            total[step["function"] + suffix] += step["probability"] * abs(sum(ends) / len(ends) - weakest) / among
    return total


def _fit(table: np.ndarray, rewards: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted least squares: coefficients and their deviations. The first column is the intercept.

    A prior as wide as the rewards' whole range shrinks next to nothing, but copes with functions that always came
    together. A controller picks trials by their rewards, which makes them scatter unevenly, so a deviation is the
    larger of the model's and the one that the residuals give (HC3).
    """
    weighted, targets = table / noise[:, None], rewards / noise
    covariance = np.linalg.inv(weighted.T @ weighted + np.eye(table.shape[1]) / np.ptp(rewards) ** 2)
    solver = covariance @ weighted.T
    coefficients = solver @ targets
    leverages = np.einsum("ij,ji->i", weighted, solver)
    residuals = (targets - weighted @ coefficients) / np.maximum(1 - leverages, 1e-3)
    return coefficients, np.sqrt(np.maximum(np.diag(covariance), solver**2 @ residuals**2))


def effects(trials: Sequence[Counter[str]], rewards: Sequence[float]) -> dict[str, dict[str, Any]]:
    """The change in reward from a function's usual dose, all else equal, with its 95% interval.

    Functions that the trials cannot speak for are left out.
    """
    names = sorted({name for trial in trials for name, dose in trial.items() if dose})
    freedom = len(trials) - len(names) - 1
    if freedom < _FEWEST_SPARE_TRIALS or not names or not np.ptp(rewards):
        return {}
    table = np.array([[1, *(trial[name] for name in names)] for trial in trials], float)
    table /= table.sum(0) / np.count_nonzero(table, axis=0)
    scores = np.subtract(rewards, np.median(rewards))
    noise = np.full(len(scores), scores.std())
    for _ in range(3):
        guesses = table @ _fit(table, scores, noise)[0]
        # Ruinous policies scatter far more than good ones, and would otherwise widen every interval.
        noise = np.abs(scores).mean() + np.maximum(-guesses, 0)
        noise *= np.sqrt((((scores - guesses) / noise) ** 2).sum() / freedom) + 1e-6
    means, deviations = _fit(table, scores, noise)
    found = {}
    for column in np.argsort(-means[1:]) + 1:
        margin = quantile(freedom + 1) * deviations[column]
        varied = len(table) - np.unique(table[:, column], return_counts=True)[1].max()
        if varied >= _FEWEST_USES and 2 * margin < np.ptp(rewards):
            mean = means[column]
            found[names[column - 1]] = {"difference": mean, "interval": [mean - margin, mean + margin]}
    return found
