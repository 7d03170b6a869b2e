"""Takes the folder and starts the workers, which then load their libraries while this process loads its own."""

import contextlib

from augsearch.collector import collector_paused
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
            with collector_paused():
                with contextlib.chdir(request.workdir):
                    entry = {"_target_": settings.executor._target_}
                    executor = objects.build("executor", entry, Executor, settings, request.lock_folder)
                stack.enter_context(executor)
                from augsearch.run import run

            return run(request, executor)
    finally:
        folder.remove_if_empty()
