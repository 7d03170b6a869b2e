"""The play-off: the search's best against the fixed recipes, on fresh seeds, as the user will really train.

It runs in heats. Everyone trains on the first seeds, and only the leaders on the rest.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from augsearch.child.work import DIVERGED, Workload
from augsearch.config.schema.run import Settings
from augsearch.errors import RunError
from augsearch.policy.policy import MAX_STEPS, Policy
from augsearch.spaces.space import Space
from augsearch.stages.context import Context, Stage
from augsearch.stages.retrain import Retrainer
from augsearch.stages.rivals import Rival
from augsearch.storage.journal import Record

_PLACES = ((math.inf, math.inf), (4, 3), (3, 1))  # searched policies and recipes in each heat
_MILDER = 0.5  # of the best trial's magnitudes, since a stand-in may want more than the real child
_LONGER = 1.25  # a final training that is this much longer than the search's may want stronger policies


@dataclass
class Standing:
    name: str
    seeds: int
    reward: float | None  # None if a child diverged, which puts it out
    val_accuracy: float | None
    val_score: float | None  # in the verdict's metric

    @classmethod
    def of(cls, name: str, records: Sequence[Record]) -> "Standing":
        def mean(key: str) -> float | None:
            values = [record.get(key) for record in records]
            return None if None in values else fmean(values)  # type: ignore[arg-type]

        score = mean("val_score") if "val_score" in records[0] else mean("val_accuracy")
        return cls(name, len(records), mean("reward"), mean("val_accuracy"), score)


def finalists(
    space: Space, ranked: Mapping[int, np.ndarray], count: int, longer: float, milder: bool = False
) -> dict[str, Policy]:
    """The best distinct trials and their join. `longer` is the final training's length over the search's."""
    ids: dict[Policy, int] = {}
    for id, choices in ranked.items():
        if len(ids) < count:
            ids.setdefault(space.policy(choices), id)
    entries = {f"trial {id}": policy for policy, id in ids.items()}
    if len(ids) > 1 and sum(len(p.sub_policies) * p.depth for p in ids) <= MAX_STEPS:
        entries["joined"] = Policy.join(list(ids))
    best = list(ids.values())
    scaled = [(id, _MILDER) for id in best[:1] if milder]
    if longer > _LONGER:  # short children favour weak policies
        scaled += [(id, round(min(longer, 9) ** power, 1)) for power in (0.25, 0.5) for id in best[:2]]
    for id, factor in scaled:
        policy = space.policy(space.stronger(ranked[id], factor))
        if policy not in entries.values():
            entries[f"trial {id} x{factor}"] = policy
    return entries


def heats(seeds: int) -> list[tuple[int, Sequence[float]]]:
    """For each heat, the seeds that its entrants have trained on by its end, and its places."""
    return [(math.ceil(seeds * (heat + 1) / len(_PLACES)), places) for heat, places in enumerate(_PLACES)]


def most_searched(settings: Settings, count: int, milder: bool) -> int:
    """How many policies `count` finalists can bring to the play-off."""
    if settings.search.winner == "joined":
        return min(count, 1)
    stronger = 2 * min(count, 2) if (settings.verdict.epochs or 0) > _LONGER * (settings.child.epochs or 1) else 0
    return count + (count > 1) + stronger + min(count, milder)


def children(fields: Sequence[int], seeds: int) -> list[int]:
    """In each heat, for fields of these sizes, as `play` takes them."""
    counts, done = [], 0
    for upto, places in heats(seeds):
        entrants = sum(min(size, places[min(number, 1)]) for number, size in enumerate(fields))
        counts.append((upto - done) * int(entrants))
        done = upto
    return counts


def play(retrain: Retrainer, fields: Sequence[Mapping[str, Rival]], seeds: int) -> list[Standing]:
    """The table, best first. `fields` holds the searched policies, then one or more groups of recipes.

    Each field keeps its own leaders to the end, so the best recipe is measured as well as the winner.
    """
    table: dict[str, Standing] = {}
    # Recipes first, so that they win a tie: they are simpler.
    policies = {name: policy for field in reversed(fields) for name, policy in field.items()}
    running = list(policies)
    for upto, places in heats(seeds):
        leaders = [
            name
            for number, field in enumerate(fields)
            for place, name in enumerate(name for name in running if name in field)
            if place < places[min(number, 1)]
        ]
        entrants = {name: policy for name, policy in policies.items() if name in leaders}
        for name, records in retrain(entrants, upto).items():
            table[name] = Standing.of(name, records)
        running = sorted((n for n in entrants if table[n].reward is not None), key=lambda n: -(table[n].reward or 0))
        if not running:
            raise RunError(f"Every entry of the play-off failed. {DIVERGED}")
    return sorted(table.values(), key=lambda s: (s.reward is None, -s.seeds, -(s.reward or 0)))


def _joined(space: Space, ranked: Mapping[int, np.ndarray], count: int) -> dict[str, Policy]:
    """The paper's result: the best policies as one."""
    best = [policy for name, policy in finalists(space, ranked, count, 1).items() if name != "joined"]
    return {"joined": Policy.join(best)}


def choose(
    context: Context,
    work: Workload,
    space: Space,
    ranked: Mapping[int, np.ndarray],
    recipes: Mapping[str, Policy],
    rivals: Mapping[str, Rival],
    milder: bool = False,
) -> tuple[Policy, dict[str, Any]]:
    """The run's policy, and its part of the summary. `work` is the final training, and `rivals` are the user's."""
    settings, search = context.settings, context.settings.search
    if search.winner == "joined" and search.finalists:
        searched, competing = _joined(space, ranked, search.finalists), False
    else:
        longer = (work.child.epochs or 1) / (settings.child.epochs or 1)
        searched, competing = (
            finalists(space, ranked, search.finalists, longer, milder),
            bool(search.finalists and search.recipes),
        )
    # A recipe that breaks the user's rules cannot win, but may still be the verdict's rival.
    allowed = {name: policy for name, policy in recipes.items() if competing and space.rules.permit(policy)}
    opponents = {**recipes, **rivals}
    others = {name: entry for name, entry in opponents.items() if settings.verdict.seeds and name not in allowed}
    table = []
    if searched or others:
        table = play(Retrainer(context, Stage.PLAYOFF, work), [searched, allowed, others], search.playoff_seeds)

    eligible, sound = searched | allowed, [standing for standing in table if standing.reward is not None]
    rival = next((standing.name for standing in sound if standing.name in opponents), None)
    winner = next((standing for standing in sound if standing.name in eligible), None)
    if (searched and not winner) or (settings.verdict.seeds and not rival):
        raise RunError(f"The play-off is left without a {'rival' if winner else 'winner'}. {DIVERGED}")
    if winner is None:  # the play-off is off
        best = next(iter(ranked))
        winner = Standing.of(f"trial {best}", [record for record in context.folder.trials if record["id"] == best])
        eligible = {winner.name: space.policy(ranked[best])}
    return eligible[winner.name], {
        "policy_source": winner.name if winner.name in recipes else "search",
        "winner": winner.name,
        "val_accuracy": winner.val_accuracy,
        "val_score": winner.val_score,
        "best_recipe": rival,
        "playoff": [vars(standing) for standing in table],
    }


def best_rival(context: Context, work: Workload, rivals: Mapping[str, Rival]) -> str:
    """For `evaluate`. Validation picks it, so that the verdict makes one comparison that was chosen blind."""
    if len(rivals) == 1:
        return next(iter(rivals))
    retrain = Retrainer(context, Stage.PLAYOFF, work)
    return play(retrain, [{}, rivals], context.settings.search.playoff_seeds)[0].name
