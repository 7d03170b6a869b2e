"""Some folds are easier than others. Children without augmentation tell by how much, so that trials can be compared."""

import numpy as np

from augsearch.child.work import Workload
from augsearch.policy.policy import Policy
from augsearch.stages.context import Context, Stage
from augsearch.stages.retrain import Child, Retrainer

SEEDS = 3  # for each fold
MOST_FOLDS = 5
FEWEST_TRIALS = 64  # a shorter search can hardly overfit its validation images


def measure(context: Context, work: Workload, folds: int) -> list[float]:
    """For each of the first `folds` folds, its reward above their mean."""
    if folds == 1:
        return [0.0]
    children = [Child("none", Policy(), seed * work.folds + fold) for seed in range(SEEDS) for fold in range(folds)]
    records = Retrainer(context, Stage.FOLDS, work).train(children)
    means = np.array([record["reward"] for record in records], float).reshape(SEEDS, folds).mean(0)
    # If a child diverged, nothing is known, and the trials keep to the first fold.
    return [0.0] if np.isnan(means).any() else (means - means.mean()).tolist()
