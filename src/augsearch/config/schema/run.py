"""The `task` and `executor` groups, and the whole configuration."""

from dataclasses import dataclass
from typing import Any

from augsearch.config.schema.child import ChildSettings, TrainerSettings
from augsearch.config.schema.data import DataSettings
from augsearch.config.schema.fields import one_of, within
from augsearch.config.schema.search import (
    ControllerSettings,
    ProxySettings,
    SearchSettings,
    SpaceSettings,
    VerdictSettings,
)

TASKS = ("auto", "classification", "multilabel", "regression", "segmentation", "other")


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    name: str = one_of(*TASKS)


@dataclass(frozen=True, kw_only=True)
class ExecutorSettings:
    _target_: str
    workers: int | None = within(1, 4096)
    pack: int | None = within(1, 1024)
    retries: int = within(0, 100)
    hang_seconds: float = within(0, above=True, default=float("inf"))
    address: str | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = within(0, 2**32 - 1)
    policy: str | None
    data: DataSettings
    task: TaskSettings
    child: ChildSettings
    proxy: ProxySettings
    trainer: TrainerSettings
    callbacks: dict[str, Any]
    logger: dict[str, Any]
    space: SpaceSettings
    controller: ControllerSettings
    search: SearchSettings
    verdict: VerdictSettings
    executor: ExecutorSettings
