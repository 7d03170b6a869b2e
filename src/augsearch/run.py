"""One run, top to bottom: load, plan, search, choose, simplify, judge, write."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from augsearch import interrupts
from augsearch.config.schema.fields import flatten, to_mapping
from augsearch.controllers.base import Controller
from augsearch.errors import RunError
from augsearch.executors.base import Executor
from augsearch.policy.policy import Policy
from augsearch.report import console, sentence
from augsearch.request import Outcome, Request
from augsearch.stages import check, extras, fold_offsets, functions, planning, playoff, record, verdict
from augsearch.stages.context import Context, ProgressBar
from augsearch.stages.finalists import finalists
from augsearch.stages.plan import Plan
from augsearch.stages.prepare import Prepared, prepare
from augsearch.stages.search import SearchLoop
from augsearch.stages.simplify import simplify
from augsearch.storage import origins
from augsearch.storage.board import Board
from augsearch.storage.folder import RunFolder
from augsearch.storage.stopped import leave_resumable
from augsearch.storage.sweeps import name_in_sweep

Summary = dict[str, Any]


def run(request: Request, executor: Executor) -> Outcome:
    folder = request.folder
    with _one_thread(), functions.callers_kept():
        prepared = prepare(request, executor)
        print(console.found(record.describe(request, prepared), prepared.work), flush=True)
        plan = planning.plan_for(request, prepared, executor)
        print(console.plan(plan), flush=True)
        if request.settings.search.dry_run:
            return Outcome(Policy(), folder.path, {"plan": plan.to_dict()})
        interrupts.check()
        prepared = prepared.in_bf16() if plan.bf16 else prepared
        (record.resume if request.resuming else record.begin)(request, prepared, plan)
        try:
            if not folder.finished():
                _train(folder, executor, prepared, plan)
            executor.close()
            from augsearch.report.page import write_report  # late, since plotting takes a while to load

            write_report(folder.path)
        except (KeyboardInterrupt, SystemExit, OSError, RunError):
            leave_resumable(folder)
            raise
        outcome = Outcome(Policy.load(folder / "policy.json"), folder.path, folder.read("summary.json"))
    print(console.closing(outcome.policy, outcome.summary, folder.path, prepared.settings), flush=True)
    return outcome


def _train(folder: RunFolder, executor: Executor, prepared: Prepared, plan: Plan) -> None:
    settings, described = plan.applied(prepared.settings), folder.read("run.json")
    board = Board(folder / "tensorboard", name_in_sweep(described))
    board.settings(described.get("choices", {}) | dict(flatten(to_mapping(settings))))
    with ProgressBar(sum(plan.children.values())) as progress:
        context = Context(settings, folder, executor, progress)
        try:
            if isinstance(prepared.subject, Policy):
                policy, summary = _evaluate(context, prepared, prepared.subject)
            else:
                policy, summary = _search(context, prepared, plan, prepared.subject, board)
            progress.total = progress.n
        finally:
            executor.close()
            with contextlib.suppress(OSError):
                spent = Counter(described["seconds"]) + context.seconds
                record.update(folder, seconds={name: round(seconds, 2) for name, seconds in spent.items()})
    _write(folder, board, prepared, policy, {"data": described["data"], **summary})


def _search(
    context: Context, prepared: Prepared, plan: Plan, controller: Controller, board: Board
) -> tuple[Policy, Summary]:
    data, trial, final = prepared.data, prepared.trial, prepared.final
    recipes = {name: Policy.preset(name, data.shape[1:]) for name in plan.recipes}
    space, summary = controller.space, Summary()

    # A stand-in takes a dear child's place in the search, but only if it ranks the recipes as the child does.
    stand_in = None
    if plan.stand_ins:
        with context.timed("check"):
            stand_in, summary["proxy"] = check.choose_workload(context, plan, prepared.work, final, recipes)

    # The controller proposes policies, a child trains with each, and their rewards update the controller.
    with context.timed("search"):
        loop = SearchLoop(context, controller, board, fold_offsets.measure(context, trial, plan.trial_folds))
        loop.run(stand_in or trial)
    ranked = {id: loop.choices[id] for id in loop.ranking()}
    searched = finalists(space, ranked, context.settings, milder=bool(stand_in), with_gentle=bool(plan.gentle))

    # The best of them and the fixed recipes train again on fresh seeds. Validation picks the policy and its rival.
    with context.timed("playoff"):
        result = playoff.choose(context, final, searched, recipes, prepared.rivals, space.rules, bool(plan.gentle))

    # Steps that do not help are dropped. Mixing and test-time views are added if they do.
    if plan.simplify:
        with context.timed("simplify"):
            result, summary["steps"] = simplify(context, result, space, stand_in or trial, final, plan.ablate)
    with context.timed("extras"):
        policy = extras.choose(context, final, result.policy, plan.extras)
    _save(context.folder, prepared, policy)
    if result.is_searched or policy != policy.plain:
        origins.remember(policy.to_dict(), context.folder)

    # Only now is the test split used, and it changes no choice.
    if plan.verdict_seeds:
        shown = {name: recipes[name] for name in (*plan.shown, result.rival) if name in recipes}
        with context.timed("verdict"):
            rivals = {**shown, **prepared.rivals}
            summary["verdict"], _ = verdict.train_and_judge(context, final, data, policy, rivals, result.rival)
    failures = Counter(error for _, error in sorted(loop.errors.items()))
    return policy, result.summary() | summary | {"trials": loop.total, "failed_trials": dict(failures.most_common())}


def _evaluate(context: Context, prepared: Prepared, policy: Policy) -> tuple[Policy, Summary]:
    _save(context.folder, prepared, policy)
    final, rivals = prepared.final, prepared.rivals
    with context.timed("playoff"):
        rival = playoff.best_rival(context, final, rivals) if rivals else None
    with context.timed("verdict"):
        judged, records = verdict.train_and_judge(context, final, prepared.data, policy, rivals, rival)
    standing = playoff.Standing.of("policy", [line for line in records if "error" not in line])
    scores = {"val_accuracy": standing.val_accuracy, "val_score": standing.val_score}
    return policy, {"policy_source": context.settings.policy, **scores, "verdict": judged}


def _write(folder: RunFolder, board: Board, prepared: Prepared, policy: Policy, summary: Summary) -> None:
    work, rows = prepared.work, record.examples(prepared)
    picture = work.task.gallery(policy, work.train.images[rows], work.train.labels[rows])
    folder.write_arrays("gallery.npz", {"picture": picture})  # a report never runs the user's functions
    board.policy(summary.get("trials", 0), policy, picture)
    board.scalars(0, {f"result/{name}": summary[name] for name in ("val_accuracy", "val_score")})
    metric, mode = (work.monitor.name, work.monitor.mode) if work.monitor else (work.task.metric, work.task.mode)
    summary = {"task": work.task.name, "metric": metric, "mode": mode, "usage": work.task.usage} | summary
    summary["path"] = "plain" if work.needs_plain_path else "fast"
    summary["policy_words"] = str(policy)
    summary["extras"] = extras.held_by(policy)
    folder.write("summary.json", summary | {"sentence": sentence.of(summary)})


def _save(folder: RunFolder, prepared: Prepared, policy: Policy) -> None:
    dataclasses.replace(policy, scale=prepared.data.scale).save(folder / "policy.json")


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """The cores are the workers', and a fixed count keeps the controller's sums the same on any machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
