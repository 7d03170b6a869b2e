"""The play-off: the search's best against the fixed recipes, on fresh seeds, as the user will really train.

It is successive halving: everyone trains on the first seeds, and only the leaders on the rest. Every recipe trains in
full at least once, since a cheaper training too often puts the best one out, which would flatter the policy.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from augsearch.child.work import DIVERGED, Workload
from augsearch.errors import RunError
from augsearch.policy.policy import Policy
from augsearch.spaces.rules import Rules
from augsearch.stages.context import Context, Stage
from augsearch.stages.retrain import Retrainer
from augsearch.stages.rivals import Rival
from augsearch.storage.journal import Record

_PLACES = ((math.inf, math.inf), (3, 3), (2, 1))  # searched policies and recipes in each heat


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


def _ranked(table: Sequence[Standing]) -> list[Standing]:
    return sorted(table, key=lambda s: (s.reward is None, -s.seeds, -(s.reward or 0)))


@dataclass(frozen=True)
class Result:
    table: list[Standing]  # best first
    searched: dict[str, Policy]
    allowed: dict[str, Policy]  # the recipes that may win
    winner: Standing
    rival: str | None

    @property
    def is_searched(self) -> bool:
        return self.winner.name in self.searched

    @property
    def policy(self) -> Policy:
        return (self.searched | self.allowed)[self.winner.name]

    def last_heat(self) -> dict[str, Policy]:
        """Those that may win, and have trained as often as the winner."""
        eligible = self.searched | self.allowed
        return {s.name: eligible[s.name] for s in self.table if s.name in eligible and s.seeds == self.winner.seeds}

    def with_entries(self, searched: Mapping[str, Policy], standings: Sequence[Standing]) -> "Result":
        return dataclasses.replace(
            self, table=_ranked([*self.table, *standings]), searched={**self.searched, **searched}
        )

    def won_by(self, name: str) -> "Result":
        return dataclasses.replace(self, winner=next(standing for standing in self.table if standing.name == name))

    def summary(self) -> dict[str, Any]:
        return {
            "policy_source": "search" if self.is_searched else self.winner.name,
            "winner": self.winner.name,
            "val_accuracy": self.winner.val_accuracy,
            "val_score": self.winner.val_score,
            "best_recipe": self.rival,
            "playoff": [vars(standing) for standing in self.table],
        }


def heats(seeds: int) -> list[tuple[int, Sequence[float]]]:
    """For each heat, the seeds that its entrants have trained on by its end, and its places."""
    return [(max(round(seeds * (heat + 1) / len(_PLACES)), 1), places) for heat, places in enumerate(_PLACES)]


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
    return _ranked(list(table.values()))


def choose(
    context: Context,
    work: Workload,
    searched: dict[str, Policy],
    recipes: Mapping[str, Policy],
    rivals: Mapping[str, Rival],
    rules: Rules,
    keeps_none: bool,
) -> Result:
    """`work` is the final training, and `rivals` are the user's.

    Without finalists the play-off only picks the rival, and `searched` is the best trial. With `keeps_none`, that
    recipe lasts to the end, so that a gain within the noise does not pass for a reason to augment.
    """
    settings, search = context.settings, context.settings.search
    competing = bool(search.finalists and search.recipes and search.winner == "playoff")
    # A recipe that breaks the user's rules cannot win, but may still be the verdict's rival.
    allowed = {name: policy for name, policy in recipes.items() if competing and rules.permit(policy)}
    opponents = {**recipes, **rivals}
    others = {name: entry for name, entry in opponents.items() if settings.verdict.seeds and name not in allowed}
    kept = {name: policy for name, policy in allowed.items() if keeps_none and name == "none"}
    racing = {name: policy for name, policy in allowed.items() if name not in kept}
    fields: list[Mapping[str, Rival]] = [searched if search.finalists else {}, racing, others, kept]
    table = play(Retrainer(context, Stage.PLAYOFF, work), fields, search.playoff_seeds) if any(fields) else []

    sound = [standing for standing in table if standing.reward is not None]
    rival = next((standing.name for standing in sound if standing.name in opponents), None)
    winner = next((standing for standing in sound if standing.name in searched | allowed), None)
    if not search.finalists:
        (name,) = searched
        winner = Standing.of(name, [line for line in context.folder.trials if f"trial {line['id']}" == name])
    if winner is None or (settings.verdict.seeds and not rival):
        raise RunError(f"The play-off is left without a {'rival' if winner else 'winner'}. {DIVERGED}")
    return Result(table, searched, allowed, winner, rival)


def best_rival(context: Context, work: Workload, rivals: Mapping[str, Rival]) -> str:
    """For `evaluate`. Validation picks it, so that the verdict makes one comparison that was chosen blind."""
    if len(rivals) == 1:
        return next(iter(rivals))
    retrain = Retrainer(context, Stage.PLAYOFF, work)
    return play(retrain, [{}, rivals], context.settings.search.playoff_seeds)[0].name
