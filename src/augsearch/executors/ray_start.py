"""Prepares for Ray, which reads its environment as it is imported."""

import importlib.util
import os
from pathlib import Path

from augsearch.config.schema.run import Settings
from augsearch.errors import InputError
from augsearch.executors.base import Executor


def start(settings: Settings, lock_folder: Path | None = None) -> Executor:
    """Ray shares out its own cluster, so it takes no locks."""
    if not importlib.util.find_spec("ray"):
        raise InputError("executor=ray needs Ray. Install augsearch's `ray` extra.")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if not settings.executor.address:
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # despite its name, Linux binds to loopback
    from augsearch.executors.ray_cluster import RayExecutor

    return RayExecutor(settings)
