"""The `executor` group, and the whole configuration."""

from dataclasses import dataclass, field

from augsearch.config.schema.child import ChildSettings, TrainerSettings
from augsearch.config.schema.data import DataSettings
from augsearch.config.schema.fields import one_of, within
from augsearch.config.schema.search import ControllerSettings, SearchSettings, SpaceSettings, VerdictSettings


@dataclass
class ExecutorSettings:
    name: str = one_of("local", ("local", "inline", "ray"))
    workers: int | None = within(None, 1, 4096)  # null: one for each usable core, or each GPU
    pack: int | None = within(None, 1, 1024)  # children trained as one; null: 1 on CPU, up to 32 on CUDA
    retries: int = within(2, 0, 100)  # of a trial whose worker died or hung
    hang_seconds: float = within(900.0, 0, above=True)  # without a single training step
    address: str | None = None  # of a Ray cluster; null starts one on this machine


@dataclass
class Settings:
    seed: int = within(0, 0, 2**32 - 1)
    policy: str | None = None  # for `evaluate`: a policy file, a run folder or a recipe's name
    data: DataSettings = field(default_factory=DataSettings)
    child: ChildSettings = field(default_factory=ChildSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    space: SpaceSettings = field(default_factory=SpaceSettings)
    controller: ControllerSettings = field(default_factory=ControllerSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    verdict: VerdictSettings = field(default_factory=VerdictSettings)
    executor: ExecutorSettings = field(default_factory=ExecutorSettings)
