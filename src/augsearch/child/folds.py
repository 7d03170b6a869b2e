"""With few validation images, the training images take turns to validate. Test images never do."""

import dataclasses

import numpy as np

from augsearch.child.work import Workload


def validates_on_few(work: Workload) -> bool:
    return len(work.val) < 2 * work.task.few_images


def _is_fair(work: Workload, fold: int) -> bool:
    """Large groups or rare classes can leave a fold too lopsided to score."""
    labels = work.train.labels[work.held_out(fold)]
    is_sized = max(len(work.val) / 2, 2) <= len(labels) <= 2 * len(work.val)
    trains_alike = abs(len(labels) - len(work.val)) <= len(work.train) / 4
    return is_sized and trains_alike and (labels.dtype == object or len(np.unique(labels, axis=0)) > 1)


def with_folds(work: Workload) -> Workload:
    """As many as there are validation sets in all its images, so that every fold trains on about as many."""
    parts = round(len(work.train) / len(work.val))
    folded = dataclasses.replace(work, folds=1 + parts)
    return folded if all(_is_fair(folded, fold) for fold in range(1, folded.folds)) else work
