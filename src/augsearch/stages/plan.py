"""How many children each stage trains. A run stores its plan, so it resumes alike on a machine of any speed."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from augsearch.child.work import StandIn
from augsearch.config.schema.run import Settings


@dataclass(frozen=True)
class Estimate:
    workers: int
    stages: dict[str, float]  # seconds
    seconds: float  # with loading and the report
    training: float  # seconds for one real child
    searches: dict[str, float]  # seconds for the search, on each stand-in and on the "child"
    gigabytes: float
    device_gigabytes: float


@dataclass(frozen=True)
class Plan:
    trials: int  # on the child; once stand-ins have been checked, on whichever won
    finalists: int
    playoff_seeds: int
    verdict_seeds: int
    recipes: list[str]  # in the play-off
    shown: list[str]  # the recipes that the verdict trains besides the best one
    trial_training: str = ""  # in words, where trials on the child are cheaper than it
    gentle: int = 0  # policies that join the finalists; with any, `none` also lasts the whole play-off
    folds: int = 1  # in the play-off
    trial_folds: int = 1
    simplify: bool = False  # whether the simplest of the best entries wins
    ablate: bool = False  # and its steps are measured and pruned
    extras: list[str] = field(default_factory=list)
    stand_ins: list[StandIn] = field(default_factory=list)
    stand_in_trials: dict[str, int] = field(default_factory=dict)  # by kind, until they have been checked
    checked: bool = False
    bf16: bool = False  # on CPU
    budget: float | None = None  # seconds
    children: dict[str, int] = field(default_factory=dict)  # in each stage, at most
    estimate: Estimate | None = None

    @property
    def most_trials(self) -> int:
        return max([self.trials, *self.stand_in_trials.values()])

    def applied(self, settings: Settings) -> Settings:
        search = dataclasses.replace(
            settings.search, trials=self.trials, finalists=self.finalists, playoff_seeds=self.playoff_seeds
        )
        verdict = dataclasses.replace(settings.verdict, seeds=self.verdict_seeds)
        return dataclasses.replace(settings, search=search, verdict=verdict)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Plan":
        stand_ins = [StandIn(**own) for own in stored["stand_ins"]]
        estimate = stored["estimate"] and Estimate(**stored["estimate"])
        return dataclasses.replace(cls(**stored), stand_ins=stand_ins, estimate=estimate)
