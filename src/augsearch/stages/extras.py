"""Once the policy's steps are fixed, validation picks a way to mix images and the views to average, if any help."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from augsearch.child.work import Workload
from augsearch.policy.extras import Mix, View, Views
from augsearch.policy.policy import Policy
from augsearch.stages.context import Context, Stage
from augsearch.stages.retrain import Retrainer
from augsearch.stages.statistics import seed_noise

NEEDS = {
    "mix": "classification with the built-in loss and training step",
    "views": "targets that do not lie on the image, and no search.monitor",
}
_MIX_SEEDS = 2
# Each is tried only if the one before it has helped.
_MIXES = (
    (Mix("mixup", 0.4, 0.5), Mix("mixup", 1.0, 1.0)),
    (Mix("cutmix", 1.0, 0.33), Mix("cutmix", 1.0, 0.75)),
)
_NUDGE = 1 / 32
_SHIFTS = ((_NUDGE, 0.0), (-_NUDGE, 0.0), (0.0, _NUDGE), (0.0, -_NUDGE))


def _view_sets(square: bool) -> list[Views]:
    shifts = tuple(View(right=right, down=down) for right, down in _SHIFTS)
    mirrored = tuple(dataclasses.replace(view, mirror=True) for view in (View(), *shifts))
    turns = range(4) if square else (0, 2)
    symmetries = tuple(View(mirror, own) for mirror in (False, True) for own in turns)
    return [shifts, shifts + mirrored, symmetries[1:]]


VIEWS_TRIED = len(set().union(*_view_sets(square=True)))
MOST_VIEWS = max(map(len, _view_sets(square=True)))


def possible(work: Workload) -> list[str]:
    return ["mix"] * work.can_mix + ["views"] * work.can_average_views


def held_by(policy: Policy) -> list[str]:
    return ["mix"] * bool(policy.mix) + ["views"] * bool(policy.views)


def _seeds(extra: str, work: Workload, playoff_seeds: int) -> int:
    """Views are compared on one and the same child, so more seeds would add little but more folds do."""
    return min(playoff_seeds, max(work.folds, _MIX_SEEDS if extra == "mix" else 1))


def children(extras: Sequence[str], work: Workload, playoff_seeds: int) -> list[int]:
    """How many train before each wait, at most."""
    entries = {"mix": [len(_MIXES), 1], "views": [1]}
    return [count * _seeds(extra, work, playoff_seeds) for extra in extras for count in entries[extra]]


def _rewards(retrain: Retrainer, policies: Sequence[Policy], seeds: int) -> np.ndarray:
    """(policies, seeds), with minus infinity for a child that diverged."""
    records = retrain({f"extras {number}": policy for number, policy in enumerate(policies)}, seeds)
    rewards = np.array([[record["reward"] for record in own] for own in records.values()], float)
    return np.where(np.isnan(rewards), -np.inf, rewards)


def _best(retrain: Retrainer, policies: Sequence[Policy], seeds: int) -> Policy:
    """The first is the simplest, so another must beat it by more than one standard error."""
    rewards = _rewards(retrain, policies, seeds)
    means = rewards.mean(1)
    means[0] += seed_noise(rewards[np.isfinite(means)]) * np.sqrt(2 / seeds)
    return policies[int(means.argmax())]


def _with_mix(retrain: Retrainer, policy: Policy, seeds: int) -> Policy:
    best = _best(retrain, [policy, *(dataclasses.replace(policy, mix=mild) for mild, _ in _MIXES)], seeds)
    if best.mix is None:
        return policy
    return _best(retrain, [best, dataclasses.replace(policy, mix=dict(_MIXES)[best.mix])], seeds)


def _with_views(retrain: Retrainer, policy: Policy, seeds: int, square: bool) -> Policy:
    candidates = [dataclasses.replace(policy, views=views) for views in _view_sets(square)]
    best = candidates[int(_rewards(retrain, candidates, seeds).mean(1).argmax())]
    return _best(retrain, [policy, best], seeds)  # the two alone, since a ruinous set would swell the noise


def choose(context: Context, work: Workload, policy: Policy, extras: Sequence[str]) -> Policy:
    """On the play-off's seeds, whose children of the plain policy serve again. `work` is the final training."""
    retrain, seeds = Retrainer(context, Stage.PLAYOFF, work, label="extras"), context.settings.search.playoff_seeds
    if "mix" in extras:
        policy = _with_mix(retrain, policy, _seeds("mix", work, seeds))
    if "views" in extras:
        height, width = work.train.images.shape[2:]
        policy = _with_views(retrain, policy, _seeds("views", work, seeds), square=height == width)
    return policy


def rows(policy: Policy, work: Workload) -> Mapping[str, Policy]:
    """The verdict's further entries, for those of the policy's extras that this child can use."""
    mix = policy.mix if work.can_mix else None
    views = policy.views if work.can_average_views else ()
    mixed, viewed = (dataclasses.replace(policy.plain, mix=mix), dataclasses.replace(policy.plain, views=views))
    entries = {"mix": mixed, "views": viewed, "mix and views": policy}
    usable = {"mix": mix, "views": views, "mix and views": mix and views}
    return {name: entry for name, entry in entries.items() if usable[name]}
