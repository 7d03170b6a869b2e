"""Strata for targets that are not one class. There are few enough that each can reach every split."""

import numpy as np

_UNITS_FOR_EACH = 8
_MOST_LABELS = 100
_MOST_QUANTILES = 10


def by_rarest(present: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit goes with the rarest label that it has. `present` is bool (rows, labels)."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    held = np.zeros((len(distinct), present.shape[1]), bool)
    rows, labels = np.nonzero(present)
    held[unit_of[rows], labels] = True
    strata = np.zeros(len(distinct), int)  # 0 is for the rest
    most = min(len(distinct) // _UNITS_FOR_EACH, _MOST_LABELS)
    for label in np.argsort(held.sum(0), kind="stable"):
        if strata.max(initial=0) == most:
            break
        strata[held[:, label] & (strata == 0)] = strata.max() + 1
    return strata[unit_of]


def by_quantile(numbers: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit goes by its mean. Equal numbers share a stratum."""
    unit_of = np.unique(units, return_inverse=True)[1]
    means = np.bincount(unit_of, numbers) / np.bincount(unit_of)
    count = min(len(means) // _UNITS_FOR_EACH, _MOST_QUANTILES)
    levels, level_of = np.unique(means, return_inverse=True)
    if len(levels) <= count:
        return level_of[unit_of]
    below = np.searchsorted(np.sort(means), means)
    return (below * count // len(means))[unit_of]
