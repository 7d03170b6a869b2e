"""The `child` and `trainer` groups."""

from dataclasses import dataclass, field
from typing import Any

from augsearch.config.schema.fields import one_of, other_keys, within


@dataclass(frozen=True, kw_only=True)
class ChildSettings:
    _target_: str | None
    name: str | None = None
    pretrained: bool | None = None
    args: dict[str, Any] = field(default_factory=dict)
    hooks: bool = True
    module: str
    epochs: int | None = within(1)
    batch_size: int | None = within(2)
    crop_size: int | None = within(8, 4096, default=None)
    loss: str | dict[str, Any] = one_of("cross_entropy")
    label_smoothing: float = within(0, 0.999)
    optimizer: str | dict[str, Any] = one_of("adamw", "adam", "sgd")
    lr: float = within(0, above=True)
    momentum: float = within(0, 0.999)
    weight_decay: float = within(0)
    schedule: str | dict[str, Any] = one_of("cosine", "linear", "constant")
    warmup: float = within(0, 0.9)
    patience: int | None = within(1)
    mean: list[float] | None
    std: list[float] | None
    log_curves: bool
    compiled: bool


@dataclass(frozen=True, kw_only=True)
class TrainerSettings:
    accelerator: str = one_of("auto", "cpu", "gpu", "cuda", "mps", "tpu")
    precision: str = one_of(
        "auto", "32-true", "32", "bf16-mixed", "bf16", "16-mixed", "16", "64-true", "64", "bf16-true", "16-true"
    )
    arguments: dict[str, Any] = other_keys()
