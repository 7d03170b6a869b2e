"""Which functions helped or hurt: a linear fit of the reward to each function's dose."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augsearch.policy.ops import OPS

FEWEST_TRIALS = 8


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

    A prior as wide as the rewards' whole range shrinks next to nothing, but copes with few trials.
    """
    weighted = table / noise[:, None]
    covariance = np.linalg.inv(weighted.T @ weighted + np.eye(table.shape[1]) / np.ptp(rewards) ** 2)
    return covariance @ weighted.T @ (rewards / noise), np.sqrt(np.diag(covariance))


def effects(trials: Sequence[Counter[str]], rewards: Sequence[float]) -> dict[str, dict[str, Any]]:
    """The change in reward from a function's usual dose, all else equal, with its 95% interval."""
    names = sorted({name for trial in trials for name, dose in trial.items() if dose})
    if len(trials) < FEWEST_TRIALS or not names or not np.ptp(rewards):
        return {}
    table = np.array([[1, *(trial[name] for name in names)] for trial in trials], float)
    table /= table.sum(0) / np.count_nonzero(table, axis=0)
    scores, freedom = np.subtract(rewards, np.median(rewards)), len(trials) - table.shape[1]
    noise = np.full(len(scores), scores.std())
    for _ in range(3 if freedom >= FEWEST_TRIALS else 0):  # with fewer, the noise cannot be told from effects
        guesses = table @ _fit(table, scores, noise)[0]
        # Ruinous policies scatter far more than good ones, and would otherwise widen every interval.
        noise = np.abs(scores).mean() + np.maximum(-guesses, 0)
        noise *= np.sqrt((((scores - guesses) / noise) ** 2).sum() / freedom) + 1e-6
    means, deviations = _fit(table, scores, noise)
    return {
        name: {"difference": mean, "interval": [mean - 1.96 * deviation, mean + 1.96 * deviation]}
        for mean, deviation, name, varies in sorted(
            zip(means[1:], deviations[1:], names, np.ptp(table[:, 1:], axis=0), strict=True), reverse=True
        )
        if varies
    }
