"""Takes the folder and starts the workers, which then load their libraries while this process loads its own."""

import contextlib

from augsearch.config import objects
from augsearch.executors.base import Executor
from augsearch.request import Outcome, Request


def start(request: Request) -> Outcome:
    folder, settings = request.folder, request.settings
    if not request.resuming:
        folder.require_unused()
    try:
        with folder.locked(), contextlib.ExitStack() as stack:
            if not request.resuming:
                folder.require_unused()  # again, now that nobody else can start here
            with contextlib.chdir(request.workdir):
                entry = {"_target_": settings.executor._target_}
                executor = stack.enter_context(
                    objects.build("executor", entry, Executor, settings, request.lock_folder)
                )
            from augsearch.run import run

            return run(request, executor)
    finally:
        folder.remove_if_empty()
