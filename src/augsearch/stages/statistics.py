"""How sure a difference between two policies is."""

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


def interval(differences: np.ndarray, weights: np.ndarray, groups: np.ndarray | None = None) -> tuple[float, float]:
    """The interval of a weighted mean over (seeds, images), for new seeds and new images alike.

    Seeds and images are crossed random effects. Each part of the variance gets its own t quantile, which
    holds its level with very few seeds where pooled degrees of freedom do not. A group counts as one draw.
    """
    per_seed = differences @ weights
    mean, seeds = per_seed.mean(), len(per_seed)
    groups = np.arange(len(weights)) if groups is None else np.unique(groups, return_inverse=True)[1]
    draws = groups.max() + 1
    if seeds < 2 or draws < 2:
        return -1.0, 1.0
    of_seeds = per_seed.var(ddof=1) / seeds
    influences = np.array([np.bincount(groups, weights * row) for row in differences - per_seed[:, None]])
    # Less what varies from seed to seed on one image, which the seeds' part already holds.
    lasting = (influences.mean(0) ** 2).sum() - influences.var(0, ddof=1).sum() / seeds
    # Two imagined images, one for each side, keep a few lucky ones from passing as certainty.
    of_images = max(lasting, 0) * draws / (draws - 1) + 2 * weights.max() ** 2
    quantiles = stdtrit([seeds - 1, draws - 1], (1 + CONFIDENCE) / 2)
    margin = np.sqrt(quantiles**2 @ [of_seeds, of_images])
    return float(max(mean - margin, -1)), float(min(mean + margin, 1))
