"""After the play-off: the simplest policy that validation cannot tell from the best, and what its steps are worth."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from augsearch.child.work import Workload
from augsearch.policy.policy import Policy
from augsearch.spaces.space import Space
from augsearch.stages import ablation
from augsearch.stages.context import Context, Stage
from augsearch.stages.playoff import Result, Standing
from augsearch.stages.retrain import Retrainer
from augsearch.stages.statistics import seed_noise

PRUNED = 2  # versions of the winner, at most


def _length(policy: Policy) -> int:
    return sum(not step.idle for step in policy.steps())


def simplest(retrain: Retrainer, entries: Mapping[str, Policy], seeds: int) -> str:
    """The one with the fewest steps, of those within one standard error of the best."""
    rewards = {name: [record["reward"] for record in own] for name, own in retrain(entries, seeds).items()}
    sound = {name: own for name, own in rewards.items() if None not in own}
    means = {name: np.mean(own) for name, own in sound.items()}
    least = max(means.values()) - seed_noise(np.array(list(sound.values()))) / np.sqrt(seeds)
    return min((name for name in means if means[name] >= least), key=lambda n: (_length(entries[n]), -means[n]))


def _pruned(name: str, policy: Policy, worth: list[ablation.Worth], space: Space) -> dict[str, Policy]:
    """Without the steps that seem to hurt, and without all that do not clearly help."""
    versions = {}
    for deviations in range(PRUNED):
        kept = [own.step for own in worth if own.gain > deviations * own.deviation]
        version = ablation.with_only(policy, [*kept, *space.rules.fixed, *space.rules.after])
        if version != policy and _length(version):  # `none` had its own chance, under its own name
            versions[f"{name} pruned to {_length(version)}"] = version
    return versions


def simplify(
    context: Context, result: Result, space: Space, work: Workload, final: Workload, ablate: bool
) -> tuple[Result, list[dict[str, Any]]]:
    """The result with its last winner, and what its steps are worth. `work` is what the search's trials trained."""
    seeds = context.settings.search.playoff_seeds
    winner = simplest(Retrainer(context, Stage.PLAYOFF, final), result.last_heat(), seeds)
    result = result.won_by(winner)
    if not ablate:
        return result, []
    on_one_fold = dataclasses.replace(work, folds=1)  # or the folds' differences would swamp the steps'
    worth = ablation.worth_of_steps(Retrainer(context, Stage.ABLATION, on_one_fold), result.policy)
    if result.is_searched and (versions := _pruned(winner, result.policy, worth, space)):
        retrain = Retrainer(context, Stage.PLAYOFF, final, label="simplify")
        standings = [Standing.of(name, own) for name, own in retrain(versions, seeds).items()]
        result = result.with_entries(versions, standings)
        result = result.won_by(simplest(retrain, {winner: result.policy, **versions}, seeds))
    return result, [own.to_dict() for own in worth if own.step in set(result.policy.steps())]
