"""The training that a search's trials get: a cheaper one than the user's, so a rough guide to it.

Fewer epochs favour weak policies, since the net has no time to overfit. So they are cut last, after the images' size
and their number.
"""

import dataclasses
import math

from augsearch.child import stand_ins
from augsearch.child.work import StandIn, Workload
from augsearch.data.frames import scaled

_FEWEST_STEPS = 100  # below which a child says little about a longer one
_FEWEST_PER_CLASS = 10
_SMALL_BATCH = 32
_NEAR_ENOUGH = 0.8  # a smaller cut is not worth its bias


def _shrunk(work: Workload, cost: float) -> Workload:
    """Only the built-in small nets are known to learn alike at half the size."""
    height, width = work.train.images.shape[2:]
    side = work.task.small_side
    if not (side and work.model.small) or work.task.placed:
        return work
    shrink = max(side / math.sqrt(height * width), 0.5 if cost <= 0.5 else 1)
    if shrink > _NEAR_ENOUGH:
        return work
    size = scaled((height, width), shrink)
    return stand_ins.workload(StandIn("shrunk", *size, work.child.epochs or 1), work)


def _with_fewer_images(work: Workload, share: float) -> Workload:
    """Where folds may rotate, the images that are left out validate, which makes rotating needless."""
    assert work.train.places is not None
    fewest = max(work.task.few_images, _FEWEST_PER_CLASS * len(work.task.names))
    kept = work.train.places < max(share, fewest / len(work.train))
    if kept.mean() > _NEAR_ENOUGH:
        return work
    val = work.val + work.train.rows(~kept) if work.folds > 1 else work.val
    return dataclasses.replace(work, train=work.train.rows(kept), val=val, folds=1)


def pixels(work: Workload) -> int:
    """That pass through the net in training."""
    return work.steps * work.step_pixels


def cheaper(work: Workload, cost: float) -> Workload:
    """At about `cost` times the cost, as far as the floors allow."""
    whole = pixels(work)
    if cost == 1 or work.steps <= _FEWEST_STEPS:
        return work
    work = _shrunk(work, cost)
    if work.model.small and work.child.batch_size == 2 * _SMALL_BATCH:  # twice the steps, at nearly the same cost
        work = dataclasses.replace(work, child=dataclasses.replace(work.child, batch_size=_SMALL_BATCH))

    def wanted() -> float:
        return min(1, max(cost * whole / pixels(work), _FEWEST_STEPS / work.steps))

    work = _with_fewer_images(work, wanted())
    if wanted() > _NEAR_ENOUGH:
        return work
    epochs = math.ceil(wanted() * (work.child.epochs or 1))
    return dataclasses.replace(work, child=dataclasses.replace(work.child, epochs=epochs))
