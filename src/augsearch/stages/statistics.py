"""How sure a score, or a difference between two policies, is."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


def quantile(draws: int) -> float:
    """Student's, for the mean of this many draws."""
    return float(stdtrit(draws - 1, (1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Estimate:
    """A mean, and the margins of its interval. Infinite ones mean too few seeds or images to tell."""

    mean: float
    margin: float
    of_seeds: float  # the margin over seeds alone
    of_images: float  # and over images alone
    seeds: int

    def interval(self, low: float = -1, high: float = 1) -> tuple[float, float]:
        return max(self.mean - self.margin, low), min(self.mean + self.margin, high)

    def needed(self, margin: float, images: int) -> tuple[int, int]:
        """About how many seeds and images would bring the margin down to this one."""
        share = margin / math.sqrt(2) if self.of_images else margin
        deviation = self.of_seeds / quantile(self.seeds) * math.sqrt(self.seeds)
        seeds = max(self.seeds, int((1.96 * deviation / share) ** 2))
        while quantile(seeds) * deviation / math.sqrt(seeds) > share:
            seeds += 1
        return seeds, max(images, math.ceil(images * (self.of_images / share) ** 2))


def over_seeds(scores: np.ndarray) -> Estimate:
    """For new seeds on the same images."""
    seeds = len(scores)
    margin = quantile(seeds) * float(scores.std(ddof=1)) / math.sqrt(seeds) if seeds > 1 else math.inf
    return Estimate(float(scores.mean()), margin, margin, 0, seeds)


def seed_noise(rewards: np.ndarray) -> float:
    """The deviation of one child's reward, from (entries, seeds), beyond what its entry and its seed explain."""
    entries, seeds = rewards.shape
    if entries < 2 or seeds < 2:
        return 0.0
    residuals = rewards - rewards.mean(0) - rewards.mean(1, keepdims=True) + rewards.mean()
    return math.sqrt((residuals**2).sum() / ((entries - 1) * (seeds - 1)))


def over_seeds_and_images(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray | None = None, paired: bool = True, lucky: float = 1
) -> Estimate:
    """Of a weighted mean over (seeds, images), for new seeds and new images alike.

    Seeds and images are crossed random effects. Each part of the variance gets its own t quantile, which
    holds its level with very few seeds where pooled degrees of freedom do not. A group counts as one draw.
    `lucky` is how far an image's value may lie from the rest, even if none is seen to.
    """
    per_seed = values @ weights
    alone, seeds = over_seeds(per_seed), len(per_seed)
    groups = np.arange(len(weights)) if groups is None else np.unique(groups, return_inverse=True)[1]
    draws = groups.max() + 1
    if seeds < 2 or draws < 2:
        return Estimate(alone.mean, math.inf, math.inf, math.inf, seeds)

    def margin(variance: float) -> float:
        # Two imagined images, one for each side, keep a few lucky ones from passing as certainty.
        return quantile(draws) * math.sqrt(max(variance, 0) * draws / (draws - 1) + 2 * (lucky * weights.max()) ** 2)

    influences = np.array([np.bincount(groups, weights * row) for row in values - per_seed[:, None]])
    of_mean = (influences.mean(0) ** 2).sum()
    # Less what varies from seed to seed on one image, which the seeds' part holds.
    of_images = margin(of_mean - influences.var(0, ddof=1).sum() / seeds)
    # A few seeds may agree by chance and so hold too little of it. The images alone are then the wider.
    least = margin(of_mean if paired else (influences**2).sum(1).mean())
    return Estimate(alone.mean, max(math.hypot(alone.margin, of_images), least), alone.margin, least, seeds)
