"""Times a child, picks a stand-in for a dear one, and sizes the stages to fit the budget."""

import dataclasses
import math
import time
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from augsearch.child import stand_ins
from augsearch.child.devices import peak_memory
from augsearch.child.work import StandIn
from augsearch.config import durations, stored
from augsearch.config.overrides import typed_keys
from augsearch.errors import InputError
from augsearch.executors.base import Executor
from augsearch.policy.recipes import FIXED_RECIPES
from augsearch.request import Request
from augsearch.stages import playoff, verdict
from augsearch.stages.costs import CannotTrain, Cost, measure
from augsearch.stages.plan import Estimate, Plan
from augsearch.stages.prepare import Prepared

_DEAR, _DEAR_SMALL_NET = 5, 60  # seconds for one child
_CHEAP_ENOUGH = 0.5  # a stand-in's share of the child's cost
_FEWEST_CHECKED = 6  # recipes, for a rank correlation to mean anything

# A dear child's budget when none is given: so many real trainings, within these seconds.
_SEARCH_TRAININGS, _VERDICT_TRAININGS = 40, 12
_SHORTEST, _LONGEST, _LONGEST_UNASKED = 300, 2 * 3600, 12 * 3600

_FILLED = 0.92  # of a given budget, since the estimate is not exact
_SEARCH_SHARE = 0.2  # of the budget, below which the other stages give way
_FEWEST_TRIALS, _MOST_TRIALS = 4, 1024
_ROUND_SECONDS = 0.5  # for the controller
_OTHER_SECONDS = 5  # for the command's start and the report


class _Limits(NamedTuple):
    recipes: int
    finalists: int
    playoff_seeds: int
    verdict_seeds: int


_SMALLER = (_Limits(99, 5, 3, 5), _Limits(10, 3, 3, 4), _Limits(8, 3, 2, 3), _Limits(6, 2, 1, 3), _Limits(3, 1, 1, 2))
# The first few span gentle and strong, which is what the check and the choice of a rival need.
_RECIPES_BY_NEED = (
    *("none", "flip_crop", "randaugment_light", "dihedral_crop", "resized_crop_flip_light", "torchvision_reference"),
    *("flip_crop_randaugment", "trivialaugment", "timm_reference", "randaugment"),
)


def _as_asked(prepared: Prepared) -> Plan:
    settings, search = prepared.settings, prepared.settings.search
    seeds = settings.verdict.seeds
    if settings.policy:
        return Plan(0, 0, search.playoff_seeds, seeds, [], [])
    recipes = list(FIXED_RECIPES) if seeds or (search.finalists and search.recipes) else []
    return Plan(search.trials, search.finalists, search.playoff_seeds, seeds, recipes, list(verdict.ALWAYS_SHOWN))


def _batches(plan: Plan, prepared: Prepared) -> dict[str, list[int]]:
    """For each stage, the numbers of children that are trained before it waits for them all."""
    settings, rivals, seeds = prepared.settings, len(prepared.rivals), plan.verdict_seeds
    if settings.policy:
        heats = playoff.children([0, rivals * (rivals > 1)], plan.playoff_seeds)
        return {"play-off": heats, "verdict": [(1 + rivals) * seeds]}
    size = settings.controller.m * (1 + settings.search.overlap)
    rounds = [size] * (plan.trials // size) + [plan.trials % size]
    searched = playoff.most_searched(settings, plan.finalists)
    competing = len(plan.recipes) if plan.finalists and settings.search.recipes else 0
    others = (len(plan.recipes) - competing + rivals) * bool(seeds)
    heats = playoff.children([searched, competing, others], plan.playoff_seeds)
    checked = len(plan.recipes) if plan.stand_in else 0
    heats[0] -= checked * bool(competing or seeds)  # the check has trained them on the first seed
    judged = 1 + len(plan.shown) + 1 + rivals
    return {"check": [checked], "search": rounds, "play-off": heats, "verdict": [judged * seeds]}


def _counted(plan: Plan, prepared: Prepared) -> Plan:
    children = {stage: sum(own) * (2 if stage == "check" else 1) for stage, own in _batches(plan, prepared).items()}
    return dataclasses.replace(plan, children={stage: count for stage, count in children.items() if count})


class _Planner:
    def __init__(self, request: Request, prepared: Prepared, executor: Executor, cost: Cost) -> None:
        self._prepared, self._settings, self._cost = prepared, prepared.settings, cost
        self._workers = executor.capacity()
        self._final = cost.seconds(prepared.final)
        self._tested = cost.seconds(dataclasses.replace(prepared.final, test=prepared.data.test))
        self._real_trial = cost.seconds(prepared.work)
        self._is_dear = self._final >= (_DEAR_SMALL_NET if prepared.work.model.small else _DEAR)
        self._stand_in, self._stand_in_trial = self._find_stand_in(executor)
        self._own_memory = peak_memory()[0] * executor.has_workers
        self._spent = time.monotonic() - request.began + _OTHER_SECONDS

    def _find_stand_in(self, executor: Executor) -> tuple[StandIn | None, float]:
        proxy, work = self._settings.proxy, self._prepared.work
        if self._settings.policy or proxy.when == "never" or (proxy.when == "dear" and not self._is_dear):
            return None, 0
        for candidate in stand_ins.candidates(proxy, work):
            cheap = stand_ins.workload(candidate, work)
            try:
                seconds = measure(cheap, executor).seconds(cheap)
            except CannotTrain:
                continue  # as when the net takes only one size
            if proxy.when == "always" or seconds <= _CHEAP_ENOUGH * self._real_trial:
                return candidate, seconds
        if proxy.when == "always":
            raise InputError("That stand-in cannot serve this child. Use proxy=auto.")
        return None, 0

    def _stages(self, plan: Plan) -> dict[str, float]:
        trial = self._stand_in_trial if plan.stand_in else self._real_trial
        each = {"check": self._final + trial, "search": trial, "play-off": self._final, "verdict": self._tested}
        seconds = {
            stage: each[stage] * sum(math.ceil(count / self._workers) for count in counts)
            for stage, counts in _batches(plan, self._prepared).items()
        }
        if plan.trials:
            seconds["search"] += _ROUND_SECONDS * math.ceil(plan.trials / self._settings.controller.m)
        # A rival's own transform runs one image at a time.
        passes = len(self._prepared.final.train) * (self._prepared.final.child.epochs or 1)
        slow = sum(own.seconds for own in self._prepared.work.transforms.values()) * passes / self._workers
        seconds["play-off"] += slow * plan.playoff_seeds * bool(seconds["play-off"])
        seconds["verdict"] += slow * plan.verdict_seeds
        return seconds

    def _seconds(self, plan: Plan) -> float:
        return self._spent + sum(self._stages(plan).values())

    def _sizes(self) -> Iterator[Plan]:
        """From the largest to the least. What the user set stays."""
        asked, chosen = _as_asked(self._prepared), self._prepared.chosen
        yield self._with_stand_in(asked)
        for limits in _SMALLER:

            def size(key: str, now: int, most: int) -> int:
                return now if key in chosen else min(now, most)

            needed = _RECIPES_BY_NEED[: limits.recipes] if limits.recipes < len(asked.recipes) else asked.recipes
            plan = dataclasses.replace(
                asked,
                finalists=size("search.finalists", asked.finalists, limits.finalists),
                playoff_seeds=size("search.playoff_seeds", asked.playoff_seeds, limits.playoff_seeds),
                verdict_seeds=size("verdict.seeds", asked.verdict_seeds, limits.verdict_seeds),
                recipes=[name for name in asked.recipes if name in needed],
                shown=asked.shown[:1],
            )
            yield self._with_stand_in(plan)

    def _with_stand_in(self, plan: Plan) -> Plan:
        """It needs enough recipes to be checked on."""
        if len(plan.recipes) >= _FEWEST_CHECKED:
            return dataclasses.replace(plan, stand_in=self._stand_in)
        if self._stand_in and (not plan.recipes or self._settings.proxy.when == "always"):
            return dataclasses.replace(plan, stand_in=self._stand_in, recipes=list(_RECIPES_BY_NEED[:_FEWEST_CHECKED]))
        return plan

    def _with_trials(self, plan: Plan, seconds: float, most: int) -> Plan:
        """As many as fit, and never fewer than make a search."""
        counts = range(min(_FEWEST_TRIALS, most), most + 1)
        fitting = bisect_right(counts, seconds, key=lambda n: self._seconds(dataclasses.replace(plan, trials=n)))
        return dataclasses.replace(plan, trials=counts[max(fitting - 1, 0)])

    def _fitted(self, seconds: float, may_grow: bool) -> Plan:
        """The largest plan that fits and still leaves the search its share, or else the least."""
        fixed = self._settings.policy or "search.trials" in self._prepared.chosen
        for plan in self._sizes():
            asked = plan.trials
            if not fixed:
                plan = self._with_trials(plan, seconds, _MOST_TRIALS if may_grow else asked)
            searches = plan.trials >= asked or self._stages(plan)["search"] >= _SEARCH_SHARE * seconds
            if searches and self._seconds(plan) <= seconds:
                break
        return plan

    def _within_given(self, text: str) -> Plan:
        budget = durations.to_seconds("search.budget", text)
        plan = self._fitted(_FILLED * budget, may_grow=True)
        if self._seconds(plan) > budget:
            sizes = ("search.trials", "search.finalists", "search.playoff_seeds", "verdict.seeds")
            kept = [key for key in sizes if key in self._prepared.chosen]
            least = f"with your {' and '.join(kept)}, " if kept else ""
            raise InputError(f"search.budget={text} is too short: {least}{self._least(plan)}")
        return dataclasses.replace(plan, budget=budget)

    def _within_default(self) -> Plan:
        trainings = _SEARCH_TRAININGS * self._final
        trainings += _VERDICT_TRAININGS * self._tested * bool(self._settings.verdict.seeds)
        budget = min(max(self._spent + trainings / self._workers, _SHORTEST), _LONGEST)
        if "search.trials" in self._prepared.chosen:  # a long search deserves its play-off and verdict
            budget += 2 * self._stages(next(self._sizes()))["search"]
        plan = self._fitted(budget, may_grow=False)
        if self._seconds(plan) > _LONGEST_UNASKED and "search.trials" not in self._prepared.chosen:
            raise InputError(f"This child needs a search.budget, since {self._least(plan)}")
        return dataclasses.replace(plan, budget=max(budget, self._seconds(plan)))

    def _least(self, plan: Plan) -> str:
        return (
            f"the least plan takes about {durations.in_words(self._seconds(plan) / _FILLED)}, at "
            f"{durations.in_words(self._final)} for one child. Allow that, or lower child.epochs, data.image_size "
            "or data.train_size."
        )

    def _real_trials(self, plan: Plan) -> int:
        if "search.trials" in self._prepared.chosen and not self._settings.search.budget:
            return plan.trials
        without = dataclasses.replace(plan, stand_in=None)
        others = self._seconds(dataclasses.replace(without, trials=0))
        return self._with_trials(without, others + self._stages(plan)["search"], plan.trials).trials

    def plan(self) -> Plan:
        if self._settings.search.budget:
            plan = self._within_given(self._settings.search.budget)
        elif self._is_dear and not self._settings.policy:
            plan = self._within_default()
        else:
            plan = next(self._sizes())
        plan = _counted(plan, self._prepared)
        workers = min(self._workers, max(plan.children.values()))
        estimate = Estimate(
            workers,
            {stage: round(seconds, 1) for stage, seconds in self._stages(plan).items() if stage in plan.children},
            round(self._seconds(plan), 1),
            round(self._final, 3),
            round(self._stand_in_trial if plan.stand_in else self._real_trial, 3),
            round((self._own_memory + workers * self._cost.memory) / 1e9, 2),
            round(self._cost.device_memory / 1e9, 2),
        )
        return dataclasses.replace(plan, real_trials=self._real_trials(plan) if plan.stand_in else 0, estimate=estimate)


def _new_plan(request: Request, prepared: Prepared, executor: Executor) -> Plan:
    work = dataclasses.replace(prepared.final, keep_weights=prepared.settings.verdict.keep_weights)
    try:
        cost = measure(work, executor)
    except CannotTrain:
        settings = prepared.settings
        if work.is_customized or settings.search.budget or settings.search.dry_run or settings.proxy.when == "always":
            raise
        # The first children will meet the error again, with a run folder to keep its traceback and to resume from.
        return _counted(_as_asked(prepared), prepared)
    return _Planner(request, prepared, executor, cost).plan()


def _stored_plan(request: Request, prepared: Prepared) -> Plan:
    """With the number of trials that the run has now been asked for."""
    record, trials = request.folder.read("run.json"), prepared.settings.search.trials
    plan = Plan.from_dict(record["plan"]) if "plan" in record else _as_asked(prepared)
    if prepared.settings.policy:
        return _counted(plan, prepared)
    # The command that began the run, given again, asks for nothing new.
    first = stored.load(request.folder.path)["search"]["trials"]
    repeated = request.composed.document["search"]["resume"] and trials == first
    newly_typed = "search.trials" in set(typed_keys(request.composed.overrides)) - set(typed_keys(record["overrides"]))
    if plan.budget and repeated and not newly_typed:
        trials = record["trials"]
    estimate = plan.estimate if trials == plan.trials else None
    return _counted(dataclasses.replace(plan, trials=trials, estimate=estimate), prepared)


def plan_for(request: Request, prepared: Prepared, executor: Executor) -> Plan:
    return _stored_plan(request, prepared) if request.resuming else _new_plan(request, prepared, executor)
