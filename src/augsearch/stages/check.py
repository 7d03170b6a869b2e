"""Before the search relies on a stand-in: which one ranks the recipes as the real child does, if any?

The real trainings are those of the play-off's first seed, so they cost nothing extra.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata

from augsearch.child import stand_ins
from augsearch.child.work import Workload
from augsearch.policy.policy import Policy
from augsearch.stages import record
from augsearch.stages.context import Context, Stage
from augsearch.stages.plan import Plan
from augsearch.stages.retrain import Retrainer


def rank_correlation(first: list[float], second: list[float]) -> float:
    """Spearman's. Where one side cannot tell any apart, they do not agree."""
    if len(set(first)) < 2 or len(set(second)) < 2:
        return 0.0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])


def _rewards(context: Context, stage: Stage, work: Workload, recipes: Mapping[str, Policy], on: str) -> list[float]:
    retrain = Retrainer(context, stage, work, on, label="check")
    found = [records[0]["reward"] for records in retrain(recipes, 1).values()]
    return [-math.inf if reward is None else reward for reward in found]


def choose_workload(
    context: Context, plan: Plan, work: Workload, final: Workload, recipes: Mapping[str, Policy]
) -> tuple[Workload | None, dict[str, Any]]:
    """The stand-in's, if one agrees, and the summary's `proxy`. The number of trials follows from that."""
    real, agreement = _rewards(context, Stage.PLAYOFF, final, recipes, ""), {}
    for own in plan.stand_ins:
        rewards = _rewards(context, Stage.CHECK, stand_ins.workload(own, work), recipes, own.kind)
        agreement[own.kind] = round(rank_correlation(rewards, real), 3)
    best = max(plan.stand_ins, key=lambda own: agreement[own.kind])
    used = best.kind if agreement[best.kind] >= context.settings.proxy.least_agreement else None

    trials = plan.stand_in_trials.get(used or "", plan.trials)
    context.progress.total -= plan.most_trials - trials
    plan = dataclasses.replace(plan, trials=trials, stand_in_trials={}, checked=True)
    record.update(context.folder, trials=trials, plan=plan.to_dict())
    context.settings = plan.applied(context.settings)

    checked = [vars(own) | {"agreement": agreement[own.kind]} for own in plan.stand_ins]
    summary = {"used": used, "recipes": len(recipes), "stand_ins": checked}
    return stand_ins.workload(best, work) if used else None, summary
