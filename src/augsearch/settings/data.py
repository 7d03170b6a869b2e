"""The `data` group."""

from dataclasses import dataclass, field
from typing import Any

from augsearch.settings.fields import within


@dataclass
class DataSettings:
    source: str = "mnist_sample"
    path: str | None = None
    split_seed: int = within(0, 0, 2**32 - 1)
    train_size: int | None = within(None, 2)
    val_size: int | None = within(None, 2)
    test_size: int | None = within(None, 2)
    image_size: int | None = within(None, 4, 4096)
    # For `custom`: what builds the Dataset, and its keyword arguments for each split that it has.
    _target_: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    val_args: dict[str, Any] = field(default_factory=dict)
    test_args: dict[str, Any] = field(default_factory=dict)
