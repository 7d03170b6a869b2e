"""How sure a difference between two policies is."""

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


def interval(differences: np.ndarray, weights: np.ndarray, groups: np.ndarray | None = None) -> tuple[float, float]:
    """The interval of a weighted mean over (seeds, images), for new seeds and new images alike.

    Seeds and images are crossed, so the variances of the two margins add (Owen, 2007). That counts their
    interaction twice, which errs on the wide side. A group's images count as one draw.
    """
    per_seed = differences @ weights
    mean, seeds = per_seed.mean(), len(per_seed)
    groups = np.arange(len(weights)) if groups is None else np.unique(groups, return_inverse=True)[1]
    draws = groups.max() + 1
    if seeds < 2 or draws < 2:
        return -1.0, 1.0
    of_seeds = per_seed.var(ddof=1) / seeds
    influence = np.bincount(groups, weights * (differences.mean(0) - mean))
    # Two imagined images, one for each side, keep a few lucky ones from passing as certainty.
    of_images = (influence**2).sum() * draws / (draws - 1) + 2 * weights.max() ** 2
    variance = of_seeds + of_images
    freedom = variance**2 / (of_seeds**2 / (seeds - 1) + of_images**2 / (draws - 1))  # Satterthwaite
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variance)
    return float(max(mean - margin, -1)), float(min(mean + margin, 1))
