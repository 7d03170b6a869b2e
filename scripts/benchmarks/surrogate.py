"""Fits the weights of the surrogate's features to the trials that the suite `controllers` has recorded."""

from pathlib import Path

import numpy as np
from common import settings_of, show
from scipy.optimize import minimize

from augsearch.controllers.surrogate import Surrogate
from augsearch.spaces.wide import FeatureWeights, WideSpace

_CHANNELS = {"MNIST": 1, "Fashion-MNIST": 1, "EuroSAT": 3, "steel": 1, "stain": 3, "scanner": 1}


def fit(searches: list[tuple[WideSpace, np.ndarray, np.ndarray]]) -> tuple[FeatureWeights, float]:
    """The weights under which the rewards are likeliest, and how much likelier than today's, in nats for each trial."""

    def cost(logarithms: np.ndarray) -> float:
        total = 0.0
        for space, choices, rewards in searches:
            space.weights = FeatureWeights(*np.exp(logarithms))
            total -= Surrogate(space.features(choices), rewards).log_likelihood / len(rewards)
        return total / len(searches)

    today = np.log(FeatureWeights())
    simplex = np.vstack([today, today + 0.5 * np.eye(len(today))])
    best = minimize(cost, today, method="Nelder-Mead", options={"initial_simplex": simplex, "maxfev": 80})
    return FeatureWeights(*np.exp(best.x).round(2).tolist()), cost(today) - best.fun


def run(recorded: Path) -> None:
    """On the searches without a surrogate, whose trials do not depend on the weights."""
    searches = []
    for task, channels in _CHANNELS.items():
        for file in [*recorded.glob(f"{task}-random-*.npz"), *recorded.glob(f"{task}-gru_reinforce-*.npz")]:
            trials = np.load(file)
            searches.append((WideSpace(settings_of().space, (channels, 32, 32)), trials["choices"], trials["rewards"]))
    weights, gain = fit(searches)
    rows = [["", *FeatureWeights._fields], ["today", *FeatureWeights()], ["fitted", *weights]]
    show(f"FeatureWeights, from {len(searches)} searches: {gain:.3f} nats better for each trial", rows)
