"""The `data` group."""

from dataclasses import dataclass, field
from typing import Any

from augsearch.config.schema.fields import one_of, within

DOWNLOADS = ("mnist", "fashion_mnist", "cifar10", "cifar100", "svhn", "eurosat")
ON_DISK = ("idx", "folder", "npz", "csv")


@dataclass
class DataSettings:
    source: str = one_of("mnist_sample", ("mnist_sample", *DOWNLOADS, *ON_DISK, "custom"))
    path: str | None = None
    split_seed: int = within(0, 0, 2**32 - 1)
    train_size: int | None = within(None, 2)
    val_size: int | None = within(None, 2)
    test_size: int | None = within(None, 2)
    near_copies: bool = True  # false: only identical images count as copies
    image_size: int | None = within(None, 4, 4096)
    channels: str | None = one_of(None, ("first", "last"))  # of arrays, where their shape does not tell
    max_pixels: int = within(100_000_000, 1)  # of one image file
    max_gigabytes: float = within(8.0, 0, above=True)  # of the images held in memory
    # For `custom`: what builds the Dataset, and its keyword arguments for each split that it has.
    _target_: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    val_args: dict[str, Any] = field(default_factory=dict)
    test_args: dict[str, Any] = field(default_factory=dict)
