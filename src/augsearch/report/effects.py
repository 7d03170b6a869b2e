"""Which functions helped or hurt: a linear fit of the reward to each function's dose."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import BayesianRidge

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


def effects(trials: Sequence[Counter[str]], rewards: Sequence[float]) -> dict[str, dict[str, Any]]:
    """The change in reward from a function's usual dose, all else equal, with its 95% interval."""
    names = sorted({name for trial in trials for name, dose in trial.items() if dose})
    table = np.array([[trial[name] for name in names] for trial in trials])
    if len(trials) < FEWEST_TRIALS or not names or not (spread := np.std(rewards)):
        return {}
    table /= table.sum(0) / np.count_nonzero(table, axis=0)
    scores = np.divide(rewards, spread)
    # Ruinous policies scatter far more than good ones, and would otherwise widen every interval.
    guesses = BayesianRidge().fit(table, scores).predict(table)
    shortfall = np.maximum(np.median(guesses) - guesses, 0)
    weights = 1 / (np.abs(scores - np.median(scores)).clip(min=1e-3).mean() + shortfall) ** 2
    fit = BayesianRidge().fit(table, scores, weights / weights.mean())
    means, margins = fit.coef_ * spread, 1.96 * np.sqrt(np.diag(fit.sigma_)) * spread
    return {
        names[i]: {"difference": means[i], "interval": [means[i] - margins[i], means[i] + margins[i]]}
        for i in np.argsort(-means)
        if np.ptp(table[:, i])
    }
