"""Picks the largest plan that fits the time, from what a child and its stand-ins cost."""

import dataclasses
import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping

from augsearch.child.work import StandIn
from augsearch.config import durations
from augsearch.errors import InputError
from augsearch.policy.policy import Policy
from augsearch.stages import extras, sizes
from augsearch.stages.costs import Cost
from augsearch.stages.plan import Estimate, Plan
from augsearch.stages.prepare import Prepared

# A dear child's budget when none is given: so many real trainings, within these seconds.
_SEARCH_TRAININGS, _VERDICT_TRAININGS = 40, 12
_SHORTEST, _LONGEST, _LONGEST_UNASKED = 300, 2 * 3600, 12 * 3600

_FILLED = 0.92  # of a given budget, since the estimate is not exact
_SEARCH_SHARE = 0.15  # of the budget, below which the other stages give way
_FEWEST_TRIALS, _MOST_TRIALS = 4, 1024
_ENOUGH_TRIALS = 64  # on the real child, beyond which no stand-in is worth its risk
_ROUND_SECONDS = 0.5  # for the controller
_SIZES = ("search.trials", "search.finalists", "search.playoff_seeds", "verdict.seeds")


@dataclasses.dataclass
class Planner:
    prepared: Prepared
    cost: Cost
    stand_ins: Mapping[StandIn, float]  # and the seconds of a trial on each
    workers: int
    overhead: float  # seconds outside the stages
    own_memory: int

    def __post_init__(self) -> None:
        final = self.prepared.final
        self._settings = self.prepared.settings
        self._keeps_trials = "search.trials" in self.prepared.chosen
        self._trained = self.cost.seconds(final)
        self._tested = self.cost.seconds(dataclasses.replace(final, test=self.prepared.data.test))
        self._validation = self.cost.seconds(dataclasses.replace(final, test=final.val)) - self._trained
        self._trial = {own.kind: seconds for own, seconds in self.stand_ins.items()}
        self._trial["child"] = self.cost.seconds(self.prepared.trial)

    def _turns(self, groups: Iterable[int]) -> int:
        return sum(math.ceil(count / self.workers) for count in groups)

    def _search(self, kind: str, trials: int) -> float:
        thinking = _ROUND_SECONDS * math.ceil(trials / self._settings.controller.m)
        return thinking + self._trial[kind] * self._turns(sizes.rounds(trials, self.prepared))

    def _searches(self, plan: Plan) -> dict[str, float]:
        trials = {own.kind: plan.stand_in_trials.get(own.kind, plan.trials) for own in plan.stand_ins}
        return {kind: self._search(kind, count) for kind, count in (trials | {"child": plan.trials}).items()}

    def _views(self, plan: Plan) -> tuple[float, float]:
        """The further passes over the validation images and over the test images."""
        subject, final = self.prepared.subject, self.prepared.final
        if isinstance(subject, Policy):
            rows = extras.rows(subject, final).values()
            choosing, passes = 0.0, sum(len(policy.views) for policy in rows)
        elif "views" in plan.extras:
            turns = self._turns(extras.children(["views"], final, plan.playoff_seeds))
            choosing, passes = self._validation * extras.VIEWS_TRIED * turns, extras.MOST_VIEWS * len(plan.extras)
        else:
            return 0, 0
        return choosing, (self._tested - self._trained) * passes * plan.verdict_seeds / self.workers

    def _stages(self, plan: Plan) -> dict[str, float]:
        groups, searches = sizes.groups(plan, self.prepared), self._searches(plan)
        if plan.stand_ins and self._keeps_trials and not self._settings.search.budget:
            del searches["child"]  # it is printed, but not expected
        checked = self._trained + sum(self._trial[own.kind] for own in plan.stand_ins)
        # A rival's own transform runs one image at a time.
        final = self.prepared.final
        images = len(final.train) * (final.child.epochs or 1) / self.workers
        slow = images * sum(transform.seconds for transform in final.transforms.values())
        heats = self._turns(groups["play-off"])
        choosing, judging = self._views(plan)
        cheap = max(self._trial[kind] for kind in searches)
        return {
            "check": checked * self._turns(groups.get("check", [])[:1]),
            "folds": cheap * self._turns(groups.get("folds", [])),
            "search": max(searches.values()),
            "play-off": self._trained * heats + slow * plan.playoff_seeds * bool(heats),
            "ablation": cheap * self._turns(groups.get("ablation", [])),
            "pruning": self._trained * self._turns(groups.get("pruning", [])),
            "extras": self._trained * self._turns(groups.get("extras", [])) + choosing,
            "verdict": self._tested * self._turns(groups["verdict"]) + slow * plan.verdict_seeds + judging,
        }

    def _seconds(self, plan: Plan) -> float:
        return self.overhead + sum(self._stages(plan).values())

    def _fitting(self, kind: str, seconds: float, most: int) -> int:
        """Trials, and never fewer than make a search."""
        counts = range(min(_FEWEST_TRIALS, most), most + 1)
        return counts[max(bisect_right(counts, seconds, key=lambda n: self._search(kind, n)) - 1, 0)]

    def _fitted(self, seconds: float, most: int) -> tuple[Plan, bool]:
        """The largest plan that fits and leaves the search its share, or else the least; and whether it fits."""
        for plan in sizes.plans(self.prepared, list(self.stand_ins)):
            left = seconds - self._seconds(plan) + self._stages(plan)["search"]
            trials = {kind: self._fitting(kind, left, most if plan.trials else 0) for kind in self._trial}
            real = trials.pop("child")
            if plan.stand_ins and self._settings.proxy.when == "dear" and real >= _ENOUGH_TRIALS:
                return dataclasses.replace(self, stand_ins={})._fitted(seconds, most)
            trials = {own.kind: trials[own.kind] for own in plan.stand_ins}
            has_enough = max([real, *trials.values()] if self._keeps_trials else [real]) >= plan.trials
            if has_enough or not self._keeps_trials:
                plan = dataclasses.replace(plan, trials=real, stand_in_trials=trials)
            if (has_enough or left >= _SEARCH_SHARE * seconds) and self._seconds(plan) <= seconds:
                return plan, True
        return plan, self._seconds(plan) <= seconds / _FILLED

    def _least(self, plan: Plan) -> str:
        return (
            f"the least plan takes about {durations.in_words(self._seconds(plan) / _FILLED)}, at "
            f"{durations.in_words(self._trained)} for one child. Allow that, or lower child.epochs, data.image_size "
            "or data.train_size."
        )

    def within(self, text: str) -> Plan:
        budget = durations.to_seconds("search.budget", text)
        most = self._settings.search.trials if self._keeps_trials else _MOST_TRIALS
        plan, fits = self._fitted(_FILLED * budget, most)
        if not fits:
            kept = " and ".join(key for key in _SIZES if key in self.prepared.chosen)
            given = f"with your {kept}, " if kept else ""
            raise InputError(f"search.budget={text} is too short: {given}{self._least(plan)}")
        return self._finished(plan, budget)

    def within_reason(self) -> Plan:
        """For a dear child that was given no budget."""
        trials = sizes.as_asked(self.prepared).trials
        trainings = _SEARCH_TRAININGS * self._trained
        trainings += _VERDICT_TRAININGS * self._tested * bool(self._settings.verdict.seeds)
        budget = min(max(self.overhead + trainings / self.workers, _SHORTEST), _LONGEST)
        if self._keeps_trials:  # a long search deserves its play-off and verdict
            budget += 2 * min(self._search(kind, trials) for kind in self._trial)
        plan, _ = self._fitted(budget, trials)
        if self._keeps_trials:
            return self._finished(dataclasses.replace(plan, trials=trials, stand_in_trials={}), None)
        if self._seconds(plan) > _LONGEST_UNASKED:
            raise InputError(f"This child needs a search.budget, since {self._least(plan)}")
        return self._finished(plan, max(budget, self._seconds(plan)))

    def in_full(self) -> Plan:
        return self._finished(next(sizes.plans(self.prepared, list(self.stand_ins))), None)

    def _finished(self, plan: Plan, budget: float | None) -> Plan:
        plan = sizes.counted(plan, self.prepared)
        workers = min(self.workers, max(plan.children.values()))
        estimate = Estimate(
            workers=workers,
            stages={stage: round(own, 1) for stage, own in self._stages(plan).items() if stage in plan.children},
            seconds=round(self._seconds(plan), 1),
            training=round(self._trained, 3),
            searches={kind: round(seconds, 1) for kind, seconds in self._searches(plan).items()},
            gigabytes=round((self.own_memory + workers * self.cost.memory) / 1e9, 2),
            device_gigabytes=round(self.cost.device_memory / 1e9, 2),
        )
        return dataclasses.replace(plan, budget=budget, estimate=estimate)
