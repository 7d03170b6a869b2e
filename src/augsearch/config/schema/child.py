"""The `child` and `trainer` groups."""

from dataclasses import dataclass, field
from typing import Any

from augsearch.config.schema.fields import one_of, within


@dataclass
class ChildSettings:
    net: str = one_of("convnet", ("convnet", "lenet", "mlp", "wrn40_2", "resnet18", "timm", "custom"))
    # For `timm`: the model, and whether to start from its published weights.
    name: str | None = None
    pretrained: bool = False
    # For `custom`: what builds the net. `args` go to it, or to timm.
    _target_: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    # Of pixels from 0 to 1. null: what pretrained weights expect, or else the training images' own.
    mean: list[float] | None = None
    std: list[float] | None = None

    epochs: int | None = within(None, 1)  # null: 20 for 1,000 images, half that for four times as many
    batch_size: int = within(64, 2)
    optimizer: str = one_of("adamw", ("adamw", "adam", "sgd"))
    lr: float = within(0.01, 0, above=True)
    momentum: float = within(0.9, 0, 0.999)
    weight_decay: float = within(0.01, 0)
    schedule: str = one_of("cosine", ("cosine", "linear", "constant"))
    warmup: float = within(0.1, 0, 0.9)  # the share of steps over which the rate rises
    patience: int | None = within(None, 1)  # stop after this many epochs without a better validation reward
    log_curves: bool = False
    compiled: bool = True  # numba kernels for small nets on CPU, CUDA graphs on GPU


@dataclass
class TrainerSettings:
    accelerator: str = one_of("auto", ("auto", "cpu", "gpu", "cuda", "mps", "tpu"))
    # auto: bf16-mixed on GPUs that have it, except for custom nets, else 32-true.
    precision: str = one_of(
        "auto",
        ("auto", "32-true", "32", "bf16-mixed", "bf16", "16-mixed", "16", "64-true", "64", "bf16-true", "16-true"),
    )
