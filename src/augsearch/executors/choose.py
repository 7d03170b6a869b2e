"""The executor that the settings ask for. Each is imported only when it is wanted."""

import importlib.util
import os
from pathlib import Path

from augsearch.config.schema.run import Settings
from augsearch.errors import InputError
from augsearch.executors.base import Executor
from augsearch.executors.local import LocalExecutor


def start(settings: Settings, seats: Path | None) -> Executor:
    if settings.executor.name == "inline":
        from augsearch.executors.inline import InlineExecutor

        return InlineExecutor(settings)
    if settings.executor.name == "ray":
        if not importlib.util.find_spec("ray"):
            raise InputError("executor=ray needs Ray. Install augsearch's `ray` extra.")
        # Ray reads these as it is imported. Despite its name, the second makes Linux bind to loopback too.
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if not settings.executor.address:
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        from augsearch.executors.ray_cluster import RayExecutor

        return RayExecutor(settings)
    return LocalExecutor(settings, seats)
