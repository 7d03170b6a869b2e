"""An order of the training images from which any stretch is a fair part of them, for subsets and folds."""

import numpy as np


def places(strata: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """For each image a number from 0 to 1, the same within a unit. Each stratum is spread evenly, starting at 0."""
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    classes = strata[first]
    generator = np.random.default_rng(seed)
    found = np.empty(len(first))
    for stratum in np.unique(classes):
        members = np.flatnonzero(classes == stratum)
        found[members] = generator.permutation(len(members)) / len(members)
    return found[unit_of]
