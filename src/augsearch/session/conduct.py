"""A run from its request to its outcome, and what is left behind when it is cut short."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from augsearch import interrupts
from augsearch.augment.gallery import gallery
from augsearch.config.overrides import flatten
from augsearch.executors.base import Executor
from augsearch.policy.policy import Policy
from augsearch.report import console
from augsearch.session import record
from augsearch.session.prepare import Prepared, prepare
from augsearch.session.request import Outcome, Request
from augsearch.stages.context import Context, Progress
from augsearch.stages.sequence import Stages, planned_children
from augsearch.storage.board import Board
from augsearch.storage.folder import RunFolder
from augsearch.storage.stopped import leave_resumable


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


def _train(request: Request, folder: RunFolder, executor: Executor, prepared: Prepared, run: dict[str, Any]) -> None:
    settings, board = request.settings, Board(folder / "tensorboard")
    board.settings(dict(flatten(settings)))
    with Progress(planned_children(settings)) as progress:
        stages = Stages(Context(settings, folder, executor, progress), prepared.data, prepared.work, board)
        try:
            if isinstance(prepared.subject, Policy):
                policy, summary = stages.evaluate(prepared.subject, settings.policy or "")
            else:
                policy, summary = stages.search(prepared.subject, prepared.controller)
            progress.total = progress.n
        finally:
            executor.close()
            with contextlib.suppress(OSError):
                spent = Counter(run["seconds"]) + stages.seconds
                folder.write("run.json", run | {"seconds": {name: round(s, 2) for name, s in spent.items()}})
    picture = gallery(policy, record.sample(prepared.data))
    folder.write_arrays("gallery.npz", {"picture": picture})  # a report never runs the user's functions
    board.policy(settings.search.trials, policy, picture)
    board.scalars(0, {"result/val_accuracy": summary["val_accuracy"]})
    summary |= {"sentence": console.sentence(summary, run["data"]), "policy_words": str(policy)}
    folder.write("summary.json", {"data": run["data"], **summary})


def conduct(request: Request, folder: RunFolder, executor: Executor) -> Outcome:
    with _one_thread():
        prepared = prepare(request)
        interrupts.check()
        run = (record.resume if request.resuming else record.begin)(request, folder, prepared)
        try:
            print(console.found(run["data"], request.settings), flush=True)
            if not folder.finished():
                _train(request, folder, executor, prepared, run)
            executor.close()
            from augsearch.report.page import write_report  # late, since plotting takes a while to load

            write_report(folder.path)
        except (KeyboardInterrupt, SystemExit, OSError):
            leave_resumable(folder)
            raise
    outcome = Outcome(Policy.load(folder / "policy.json"), folder.path, folder.read("summary.json"))
    print(console.closing(outcome.policy, outcome.summary, folder.path), flush=True)
    return outcome
