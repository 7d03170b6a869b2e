"""One run, top to bottom: load, search, choose, judge, write."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from augsearch import interrupts
from augsearch.augment.gallery import gallery
from augsearch.child.work import Workload
from augsearch.config.schema.fields import flatten, to_mapping
from augsearch.config.schema.run import Settings
from augsearch.controllers.base import Controller
from augsearch.errors import RunError
from augsearch.executors.base import Executor
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import FIXED_RECIPES
from augsearch.report import console, sentence
from augsearch.request import Outcome, Request
from augsearch.stages import functions, playoff, record, verdict
from augsearch.stages.context import Context, ProgressBar
from augsearch.stages.prepare import Prepared, prepare
from augsearch.stages.search import SearchLoop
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
        interrupts.check()
        described = record.resume(request, prepared) if request.resuming else record.begin(request, prepared)
        try:
            print(console.found(described["data"], prepared.work), flush=True)
            if not folder.finished():
                _train(folder, executor, prepared, described)
            executor.close()
            from augsearch.report.page import write_report  # late, since plotting takes a while to load

            write_report(folder.path)
        except (KeyboardInterrupt, SystemExit, OSError, RunError):
            leave_resumable(folder)
            raise
        outcome = Outcome(Policy.load(folder / "policy.json"), folder.path, folder.read("summary.json"))
    print(console.closing(outcome.policy, outcome.summary, folder.path, prepared.settings), flush=True)
    return outcome


def _train(folder: RunFolder, executor: Executor, prepared: Prepared, described: dict[str, Any]) -> None:
    settings = prepared.settings
    board = Board(folder / "tensorboard", name_in_sweep(described))
    board.settings(described.get("choices", {}) | dict(flatten(to_mapping(settings))))
    with ProgressBar(_planned_children(settings)) as progress:
        context = Context(settings, folder, executor, progress)
        try:
            if isinstance(prepared.subject, Policy):
                policy, summary = _evaluate(context, prepared, prepared.subject)
            else:
                policy, summary = _search(context, prepared, prepared.subject, board)
            progress.total = progress.n
        finally:
            executor.close()
            with contextlib.suppress(OSError):
                spent = Counter(described["seconds"]) + context.seconds
                folder.write("run.json", described | {"seconds": {name: round(s, 2) for name, s in spent.items()}})
    _write(folder, board, prepared, policy, {"task": "classification", "data": described["data"], **summary})


def _search(context: Context, prepared: Prepared, controller: Controller, board: Board) -> tuple[Policy, Summary]:
    settings, data, final = context.settings, prepared.data, _final_training(prepared)

    # The controller proposes policies, a child trains with each, and their rewards update the controller.
    loop = SearchLoop(context, controller, board)
    with context.timed("search"):
        loop.run(prepared.work)
    ranked = {id: loop.choices[id] for id in loop.ranking()}

    # The best of them and the fixed recipes train again on fresh seeds. Validation picks the policy and its rival.
    recipes = {name: Policy.preset(name, data.shape[1:]) for name in FIXED_RECIPES}
    with context.timed("playoff"):
        policy, summary = playoff.choose(context, final, controller.space, ranked, recipes, prepared.rivals)
    _save(context.folder, prepared, policy)
    if summary["policy_source"] == "search":
        origins.remember(policy.to_dict(), context.folder)

    # Only now is the test split used, and it changes no choice.
    if settings.verdict.seeds:
        rival = summary["best_recipe"]
        shown = {name: recipes[name] for name in (*verdict.ALWAYS_SHOWN, rival) if name in recipes}
        entries = {"policy": policy, **shown, **prepared.rivals}
        with context.timed("verdict"):
            summary["verdict"], _ = verdict.train_and_judge(context, final, data, entries, rival)
    failures = Counter(error for _, error in sorted(loop.errors.items()))
    return policy, summary | {"trials": settings.search.trials, "failed_trials": dict(failures.most_common())}


def _evaluate(context: Context, prepared: Prepared, policy: Policy) -> tuple[Policy, Summary]:
    _save(context.folder, prepared, policy)
    final, rivals = _final_training(prepared), prepared.rivals
    with context.timed("playoff"):
        rival = playoff.best_rival(context, final, rivals) if rivals else None
    with context.timed("verdict"):
        judged, records = verdict.train_and_judge(context, final, prepared.data, {"policy": policy, **rivals}, rival)
    standing = playoff.Standing.of("policy", [line for line in records["policy"] if "error" not in line])
    scores = {"val_accuracy": standing.val_accuracy, "val_score": standing.val_score}
    return policy, {"policy_source": context.settings.policy, **scores, "verdict": judged}


def _write(folder: RunFolder, board: Board, prepared: Prepared, policy: Policy, summary: Summary) -> None:
    picture = gallery(policy, record.sample(prepared.data))
    folder.write_arrays("gallery.npz", {"picture": picture})  # a report never runs the user's functions
    board.policy(prepared.settings.search.trials, policy, picture)
    board.scalars(0, {f"result/{name}": summary[name] for name in ("val_accuracy", "val_score")})
    summary["path"] = "plain" if prepared.work.needs_plain_path else "fast"
    folder.write("summary.json", summary | {"sentence": sentence.of(summary), "policy_words": str(policy)})


def _save(folder: RunFolder, prepared: Prepared, policy: Policy) -> None:
    dataclasses.replace(policy, scale=prepared.data.scale).save(folder / "policy.json")


def _final_training(prepared: Prepared) -> Workload:
    """As the user will really train, for the play-off and the verdict."""
    work = prepared.work
    epochs = prepared.settings.verdict.epochs or work.child.epochs
    child = dataclasses.replace(work.child, epochs=epochs, log_curves=False)
    return dataclasses.replace(work, train=prepared.data.final_train, child=child)


def _planned_children(settings: Settings) -> int:
    """For the progress bar. It is corrected when the verdict begins."""
    search, seeds = settings.search, settings.verdict.seeds
    rivals = len(settings.verdict.rivals)
    if settings.policy:
        return playoff.children(0, rivals * (rivals > 1), search.playoff_seeds) + (1 + rivals) * seeds
    recipes = len(FIXED_RECIPES) if seeds or (search.finalists and search.recipes) else 0
    searched = search.finalists + (search.finalists > 1)
    searched += 2 * min(search.finalists, 2) * bool(settings.verdict.epochs)  # the stronger versions
    searched = min(searched, 1) if search.winner == "joined" else searched
    return search.trials + playoff.children(searched, recipes + rivals, search.playoff_seeds) + (5 + rivals) * seeds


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
