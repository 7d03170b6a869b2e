"""A Gaussian process that guesses a policy's reward from all the trials so far."""

import warnings

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

_OWN_SHARE = 0.3  # of a trial's surprise, taken to be the policy's doing in ways that the features miss


class Surrogate:
    def __init__(self, features: np.ndarray, rewards: np.ndarray) -> None:
        kernel = ConstantKernel(2, (0.3, 20)) * Matern(2, (1, 6), nu=2.5) + WhiteKernel(0.1, (0.02, 1))
        self._middle, upper = np.quantile(rewards, [0.5, 0.9])
        self._spread = max(upper - self._middle, 0.1 * rewards.std(), 1e-9)
        scores = self._compressed(rewards)
        self._centre, self._scale = scores.mean(), scores.std() + 1e-9
        with warnings.catch_warnings(action="ignore"):  # a bound is often the best fit
            self._process = GaussianProcessRegressor(kernel).fit(features, (scores - self._centre) / self._scale)

    @property
    def log_likelihood(self) -> float:
        return float(self._process.log_marginal_likelihood_value_)

    def _compressed(self, rewards: np.ndarray) -> np.ndarray:
        """With the lower tail drawn in: how bad a ruinous policy is says little about good ones."""
        scores = (rewards - self._middle) / self._spread
        return np.where(scores < 0, -2 * np.log1p(np.abs(scores) / 2), scores)

    def smooth(self, features: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """Scores for policies that were tried, with most of their luck taken out."""
        guesses = self._process.predict(features) * self._scale + self._centre
        return guesses + _OWN_SHARE * (self._compressed(rewards) - guesses)

    def upper_bound(self, features: np.ndarray, deviations: float) -> np.ndarray:
        """The mean plus some standard deviations."""
        mean, deviation = self._process.predict(features, return_std=True)
        return mean + deviations * deviation

    def pick(self, features: np.ndarray, count: int, generator: np.random.Generator) -> list[int]:
        """Thompson sampling: the best candidate in each of `count` draws from the posterior, so picks differ."""
        mean, covariance = self._process.predict(features, return_cov=True)
        # Less the trials' noise, which says nothing about a policy.
        covariance -= np.eye(len(mean)) * (self._process.kernel_.k2.noise_level - 1e-6)
        draws = mean + generator.standard_normal((count, len(mean))) @ np.linalg.cholesky(covariance).T
        picks: list[int] = []
        for draw in draws:
            draw[picks] = -np.inf
            picks.append(int(draw.argmax()))
        return picks
