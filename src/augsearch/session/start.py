"""Takes the folder and starts the workers, which then load their libraries while this process loads its own."""

import contextlib

from augsearch.executors import choose
from augsearch.session.request import Outcome, Request
from augsearch.storage.folder import RunFolder


def start(request: Request) -> Outcome:
    folder = RunFolder(request.folder)
    try:
        with folder.locked():
            if not request.resuming:
                folder.require_unused()  # again, now that nobody else can start here
            with contextlib.ExitStack() as stack:
                with contextlib.chdir(request.workdir):
                    executor = stack.enter_context(choose.start(request.settings, request.seats))
                from augsearch.session.conduct import conduct

                return conduct(request, folder, executor)
    finally:
        folder.remove_if_empty()
