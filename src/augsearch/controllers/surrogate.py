"""A Gaussian process that guesses a policy's reward from all the trials so far."""

import warnings

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel


def _tamed(rewards: np.ndarray) -> np.ndarray:
    """Standard scores with the lower tail drawn in: how bad a ruinous policy is says little about good ones."""
    middle, upper = np.quantile(rewards, [0.5, 0.9])
    scores = (rewards - middle) / max(upper - middle, 0.1 * rewards.std(), 1e-9)
    scores = np.where(scores < 0, -2 * np.log1p(np.abs(scores) / 2), scores)
    return (scores - scores.mean()) / (scores.std() + 1e-9)


class Surrogate:
    def __init__(self, features: np.ndarray, rewards: np.ndarray) -> None:
        kernel = ConstantKernel(2, (0.3, 20)) * Matern(2, (1, 6), nu=2.5) + WhiteKernel(0.1, (0.02, 1))
        with warnings.catch_warnings(action="ignore"):  # a bound is often the best fit
            self._process = GaussianProcessRegressor(kernel).fit(features, _tamed(rewards))

    def mean(self, features: np.ndarray) -> np.ndarray:
        return self._process.predict(features)

    def hope(self, features: np.ndarray, daring: float) -> np.ndarray:
        """The mean plus `daring` deviations."""
        mean, deviation = self._process.predict(features, return_std=True)
        return mean + daring * deviation

    def pick(self, features: np.ndarray, count: int, generator: np.random.Generator) -> list[int]:
        """Thompson sampling: the best candidate in each of `count` plausible worlds, so picks differ."""
        mean, covariance = self._process.predict(features, return_cov=True)
        # Less the trials' noise, which says nothing about a policy.
        covariance -= np.eye(len(mean)) * (self._process.kernel_.k2.noise_level - 1e-6)
        worlds = mean + generator.standard_normal((count, len(mean))) @ np.linalg.cholesky(covariance).T
        picks: list[int] = []
        for world in worlds:
            world[picks] = -np.inf
            picks.append(int(world.argmax()))
        return picks
