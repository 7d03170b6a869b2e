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
    trial: float  # and for one trial of the search
    gigabytes: float
    device_gigabytes: float


@dataclass(frozen=True)
class Plan:
    trials: int
    finalists: int
    playoff_seeds: int
    verdict_seeds: int
    recipes: list[str]  # in the play-off
    shown: list[str]  # the recipes that the verdict trains besides the best one
    stand_in: StandIn | None = None
    real_trials: int = 0  # in place of `trials`, if the stand-in disagrees with the child
    budget: float | None = None  # seconds
    children: dict[str, int] = field(default_factory=dict)  # in each stage, at most
    estimate: Estimate | None = None

    def applied(self, settings: Settings) -> Settings:
        sizes = {"trials": self.trials, "finalists": self.finalists, "playoff_seeds": self.playoff_seeds}
        search = dataclasses.replace(settings.search, **sizes)  # type: ignore[arg-type]
        verdict = dataclasses.replace(settings.verdict, seeds=self.verdict_seeds)
        return dataclasses.replace(settings, search=search, verdict=verdict)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Plan":
        stand_in = stored["stand_in"] and StandIn(**stored["stand_in"])
        estimate = stored["estimate"] and Estimate(**stored["estimate"])
        return cls(**stored | {"stand_in": stand_in, "estimate": estimate})
