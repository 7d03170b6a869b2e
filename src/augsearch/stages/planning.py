"""A run's plan: a new one, from timing the child and its stand-ins, or the one that the run stored."""

import contextlib
import dataclasses
import time

from augsearch.child import bf16, stand_ins
from augsearch.child.devices import has_bf16, peak_memory
from augsearch.child.work import StandIn
from augsearch.config import stored
from augsearch.config.overrides import typed_keys
from augsearch.errors import InputError
from augsearch.executors.base import Executor
from augsearch.request import Request
from augsearch.stages import sizes
from augsearch.stages.budget import Planner
from augsearch.stages.costs import CannotTrain, Cost, measure
from augsearch.stages.plan import Plan
from augsearch.stages.prepare import Prepared

_DEAR, _DEAR_SMALL_NET = 5, 60  # seconds for one child
_CHEAP_ENOUGH = 0.5  # a stand-in's share of the child's cost
_WORTH_BF16 = 0.9  # its share of the time in float32
_OTHER_SECONDS = 5  # for the command's start and the report


def _timed_stand_ins(prepared: Prepared, executor: Executor, child_seconds: float) -> dict[StandIn, float]:
    proxy, found = prepared.settings.proxy, {}
    for kind in dict.fromkeys(proxy.stand_ins):
        for form in stand_ins.forms(kind, prepared.work):
            work = stand_ins.workload(form, prepared.work)
            with contextlib.suppress(CannotTrain):  # as when the net takes only one size
                seconds = measure(work, executor).seconds(work)
                if proxy.when == "always" or seconds <= _CHEAP_ENOUGH * child_seconds:
                    found[form] = seconds
                    break
    if proxy.when == "always" and not found:
        raise InputError(
            f"No stand-in of {proxy.stand_ins} can serve this child. `features` needs pretrained timm weights, and "
            "only `shrunk` can log search.monitor."
        )
    return found


def _cost_in_bf16(prepared: Prepared, executor: Executor, cost: Cost) -> Cost | None:
    """For a dear child on CPU, if that is right and faster."""
    work = prepared.final
    is_open = work.trainer.precision == "auto" and executor.accelerator == "cpu" and has_bf16("cpu")
    if is_open and work.model.bf16 and not work.model.small and cost.seconds(work) >= _DEAR and bf16.suits(work):
        with contextlib.suppress(CannotTrain):
            found = measure(prepared.in_bf16().final, executor)
            return found if found.seconds(work) <= _WORTH_BF16 * cost.seconds(work) else None
    return None


def _new_plan(request: Request, prepared: Prepared, executor: Executor) -> Plan:
    settings, when = prepared.settings, prepared.settings.proxy.when
    work = dataclasses.replace(prepared.final, keep_weights=settings.verdict.keep_weights)
    try:
        cost = measure(work, executor)
    except CannotTrain:
        if work.is_customized or settings.search.budget or settings.search.dry_run or when == "always":
            raise
        # The first children will meet the error again, with a run folder to keep its traceback and to resume from.
        return sizes.counted(sizes.as_asked(prepared), prepared)
    is_dear = not settings.policy and cost.seconds(work) >= (_DEAR_SMALL_NET if work.model.small else _DEAR)
    if quicker := _cost_in_bf16(prepared, executor, cost):
        prepared, cost = prepared.in_bf16(), quicker
    cheaper = {}
    if when == "always" or (when == "dear" and is_dear):
        cheaper = _timed_stand_ins(prepared, executor, cost.seconds(prepared.trial))
    overhead = time.monotonic() - request.began + _OTHER_SECONDS
    planner = Planner(
        prepared, cost, cheaper, executor.expected_workers(), overhead, peak_memory()[0] * executor.has_workers
    )
    if settings.search.budget:
        plan = planner.within(settings.search.budget)
    else:
        plan = planner.within_reason() if is_dear else planner.in_full()
    return dataclasses.replace(plan, bf16=bool(quicker))


def _stored_plan(request: Request, prepared: Prepared) -> Plan:
    """With the number of trials that the run has now been asked for."""
    record, trials = request.folder.read("run.json"), prepared.settings.search.trials
    if "plan" in record:
        plan = Plan.from_dict(record["plan"])
    else:  # format 1
        plan = dataclasses.replace(sizes.as_asked(prepared), gentle=0)
    # The command that began the run, given again, asks for nothing new.
    first = stored.load(request.folder.path)["search"]["trials"]
    repeated = request.composed.document["search"]["resume"] and trials == first
    newly_typed = set(typed_keys(request.composed.overrides)) - set(typed_keys(record["overrides"]))
    is_as_planned = trials == plan.trials or ("plan" in record and repeated and "search.trials" not in newly_typed)
    if not (is_as_planned or prepared.settings.policy):
        plan = dataclasses.replace(plan, trials=trials, stand_in_trials={}, estimate=None)
    return sizes.counted(plan, prepared)


def plan_for(request: Request, prepared: Prepared, executor: Executor) -> Plan:
    return _stored_plan(request, prepared) if request.resuming else _new_plan(request, prepared, executor)
