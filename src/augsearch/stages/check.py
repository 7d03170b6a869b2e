"""Before the search relies on a stand-in: does it rank the recipes as the real child does?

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


def _rewards(context: Context, stage: Stage, work: Workload, recipes: Mapping[str, Policy]) -> list[float]:
    retrain = Retrainer(context, stage, work)
    context.progress.set_description_str("check")
    found = [records[0]["reward"] for records in retrain(recipes, 1).values()]
    return [-math.inf if reward is None else reward for reward in found]


def choose_workload(
    context: Context, plan: Plan, work: Workload, final: Workload, recipes: Mapping[str, Policy]
) -> tuple[Workload, dict[str, Any]]:
    """What the search trains, and the summary's part about it. Without the stand-in there may be fewer trials."""
    assert plan.stand_in is not None
    cheap = stand_ins.workload(plan.stand_in, work)
    rewards = _rewards(context, Stage.CHECK, cheap, recipes), _rewards(context, Stage.PLAYOFF, final, recipes)
    agreement = round(rank_correlation(*rewards), 3)
    used = agreement >= context.settings.proxy.least_agreement
    if not used and plan.real_trials:
        context.progress.total -= plan.trials - plan.real_trials
        plan = dataclasses.replace(plan, trials=plan.real_trials, real_trials=0)
        record.update(context.folder, trials=plan.trials, plan=plan.to_dict())
        context.settings = plan.applied(context.settings)
    found = {"net": work.model.name if plan.stand_in.net == "child" else plan.stand_in.net}
    found = vars(plan.stand_in) | found | {"recipes": len(recipes), "agreement": agreement, "used": used}
    return cheap if used else work, {"stand_in": found}
