"""The plans that a run can choose from, and the children in each."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from augsearch.child import trials
from augsearch.child.work import StandIn
from augsearch.controllers.base import Controller
from augsearch.errors import InputError
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import FIXED_RECIPES
from augsearch.stages import ablation, extras, finalists, fold_offsets, playoff, simplify
from augsearch.stages.plan import Plan
from augsearch.stages.prepare import Prepared


class _Limits(NamedTuple):
    recipes: int
    finalists: int
    playoff_seeds: int
    verdict_seeds: int
    ablate: bool = False
    extras: tuple[str, ...] = ()
    gentle: bool = True


_SMALLER = (
    _Limits(99, 5, 3, 5, ablate=True, extras=("mix", "views")),
    _Limits(10, 3, 3, 4, extras=("mix", "views")),
    _Limits(8, 2, 3, 3, extras=("views",)),
    _Limits(8, 2, 3, 3),
    _Limits(6, 2, 1, 3),
    _Limits(3, 1, 1, 2, gentle=False),
)
_FEWEST_CHECKED = 6  # recipes, for a rank correlation to mean anything
# The first few span gentle and strong, which is what the check and the choice of a rival need.
_RECIPES_BY_NEED = (
    *("none", "flip_crop", "randaugment_light", "dihedral_crop", "resized_crop_flip_light", "randaugment"),
    *("torchvision_reference", "crop", "flip_crop_randaugment", "trivialaugment"),
)


def as_asked(prepared: Prepared) -> Plan:
    settings, search = prepared.settings, prepared.settings.search
    seeds, task = settings.verdict.seeds, prepared.work.task
    if settings.policy:
        return Plan(0, 0, search.playoff_seeds, seeds, [], [])
    recipes = list(task.recipes) if seeds or (search.finalists and search.recipes) else []
    count = _size(prepared, "search.trials", search.trials, task.most_trials)
    playoff_seeds = _size(prepared, "search.playoff_seeds", search.playoff_seeds, task.most_playoff_seeds)
    plan = Plan(count, search.finalists, playoff_seeds, seeds, recipes, list(task.shown))
    plan = dataclasses.replace(plan, trial_training=_trial_training(prepared), folds=prepared.final.folds)
    if count >= fold_offsets.FEWEST_TRIALS:
        plan = dataclasses.replace(plan, trial_folds=min(prepared.trial.folds, fold_offsets.MOST_FOLDS))
    if not search.finalists:
        return plan
    simplifies = search.simplify and search.winner == "playoff"
    assert isinstance(prepared.subject, Controller)
    space = prepared.subject.space
    if search.winner == "playoff" and not prepared.work.model.small:
        plan = dataclasses.replace(plan, gentle=len(finalists.gentle(space)))
    possible = [extra for extra in extras.possible(prepared.final) if extra in search.extras]
    if "search.extras" in prepared.chosen and (idle := set(search.extras) - set(possible)):
        raise InputError(f"search.extras cannot act with {min(idle)}, which needs {extras.NEEDS[min(idle)]}.")
    return dataclasses.replace(plan, simplify=simplifies, ablate=simplifies and space.shortens, extras=possible)


def _trial_training(prepared: Prepared) -> str:
    trial = prepared.trial
    count, _, height, width = trial.train.images.shape
    is_cheaper = trials.pixels(trial) < trials.pixels(prepared.work)
    return f"each on {count} images of {height}x{width} for {trial.child.epochs} epochs" * is_cheaper


def _size(prepared: Prepared, key: str, now: int, most: int | None) -> int:
    return now if key in prepared.chosen else min(now, most or now)


def _limited(prepared: Prepared, asked: Plan, limits: _Limits) -> Plan:
    of_task = [name for name in asked.recipes if name not in FIXED_RECIPES]
    by_need = [*_RECIPES_BY_NEED[:4], *of_task, *_RECIPES_BY_NEED[4:]]
    needed = by_need[: limits.recipes] if limits.recipes < len(asked.recipes) else asked.recipes
    return dataclasses.replace(
        asked,
        finalists=_size(prepared, "search.finalists", asked.finalists, limits.finalists),
        playoff_seeds=_size(prepared, "search.playoff_seeds", asked.playoff_seeds, limits.playoff_seeds),
        verdict_seeds=_size(prepared, "verdict.seeds", asked.verdict_seeds, limits.verdict_seeds),
        recipes=[name for name in asked.recipes if name in needed],
        gentle=asked.gentle * limits.gentle,
        shown=asked.shown[:1],
        trial_folds=asked.trial_folds if limits.ablate else 1,
        ablate=asked.ablate and limits.ablate,
        extras=[extra for extra in asked.extras if extra in limits.extras or "search.extras" in prepared.chosen],
    )


def plans(prepared: Prepared, stand_ins: list[StandIn]) -> Iterator[Plan]:
    """From the largest to the least. The sizes that the user set stay."""
    asked = as_asked(prepared)
    asked = dataclasses.replace(asked, trial_folds=1) if stand_ins else asked
    for plan in (asked, *(_limited(prepared, asked, limits) for limits in _SMALLER)):
        is_checkable = len(plan.recipes) >= _FEWEST_CHECKED
        if stand_ins and not is_checkable and (not plan.recipes or prepared.settings.proxy.when == "always"):
            yield dataclasses.replace(plan, stand_ins=stand_ins, recipes=list(_RECIPES_BY_NEED[:_FEWEST_CHECKED]))
        else:
            yield dataclasses.replace(plan, stand_ins=stand_ins if is_checkable else [])


def rounds(count: int, prepared: Prepared) -> list[int]:
    settings = prepared.settings
    size = settings.controller.m * (1 + settings.search.overlap)
    return [size] * (count // size) + [count % size]


def groups(plan: Plan, prepared: Prepared) -> dict[str, list[int]]:
    """For each part of the run, the numbers of children that it trains before it waits for them all."""
    settings, rivals, seeds = prepared.settings, len(prepared.rivals), plan.verdict_seeds
    if isinstance(prepared.subject, Policy):
        heats = playoff.children([0, rivals * (rivals > 1)], plan.playoff_seeds)
        mixes = "mix" in extras.rows(prepared.subject, prepared.final)
        return {"play-off": heats, "verdict": [(1 + mixes + rivals) * seeds]}
    searched = finalists.most(settings, plan.finalists, bool(plan.stand_ins)) + plan.gentle
    recipes = len(plan.recipes)
    competing = recipes if plan.finalists and settings.search.recipes else 0
    others = (recipes - competing + rivals) * bool(seeds)
    kept = bool(competing and plan.gentle)  # `none`
    heats = playoff.children([searched, competing - kept, others, kept], plan.playoff_seeds)
    checked = len(plan.recipes) if plan.stand_ins else 0
    heats[0] -= checked * bool(competing or seeds)  # the check has trained them on the first seed
    judged = 1 + ("mix" in plan.extras) + len(plan.shown) + 1 + rivals
    return {
        "check": [checked] * (1 + len(plan.stand_ins)),
        "folds": [fold_offsets.SEEDS * plan.trial_folds] * (plan.trial_folds > 1),
        "search": rounds(plan.most_trials, prepared),
        "play-off": heats,
        "ablation": [ablation.CHILDREN] * plan.ablate,
        "pruning": [simplify.PRUNED * plan.playoff_seeds] * plan.ablate,
        "extras": extras.children(plan.extras, prepared.final, plan.playoff_seeds),
        "verdict": [judged * seeds],
    }


def counted(plan: Plan, prepared: Prepared) -> Plan:
    children = {stage: sum(counts) for stage, counts in groups(plan, prepared).items()}
    return dataclasses.replace(plan, children={stage: count for stage, count in children.items() if count})
