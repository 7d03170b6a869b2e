"""The `data` group."""

from dataclasses import dataclass, field
from typing import Any

from augsearch.config.schema.fields import one_of, within

DOWNLOADS = ("mnist", "fashion_mnist", "cifar10", "cifar100", "svhn", "eurosat")
ON_DISK = ("idx", "folder", "npz", "csv")


@dataclass
class Columns:
    """A table's columns, or an archive's arrays, where their names do not tell."""

    path: str | None = None
    label: str | None = None
    split: str | None = None  # "none" for no column
    group: str | None = None  # likewise


@dataclass
class DataSettings:
    source: str = one_of("mnist_sample", ("mnist_sample", *DOWNLOADS, *ON_DISK, "custom"))
    path: str | None = None
    split_seed: int = within(0, 0, 2**32 - 1)
    train_size: int | None = within(None, 2)
    val_size: int | None = within(None, 2)
    test_size: int | None = within(None, 2)
    image_size: int | None = within(None, 4, 4096)
    channels: str | None = one_of(None, ("first", "last"))  # of arrays and TIFF stacks, where the shape does not tell
    alpha: str | None = one_of(None, ("transparency", "channel"))  # what the alpha channel of image files holds
    layout: str | None = one_of(None, ("classes", "splits"))  # what the folders directly in `path` are
    subfolders: str = one_of("groups", ("groups", "pooled"))  # what the folders in a class folder are
    columns: Columns = field(default_factory=Columns)
    images: str | None = None  # the folder that a table's paths or ids are in
    missing_labels: str | None = one_of(None, ("skip", "keep"))  # what to do with labels such as NA and -1
    max_pixels: int = within(100_000_000, 1)  # of one image file
    max_gigabytes: float = within(8.0, 0, above=True)  # of the images held in memory
    # For `custom`: what builds the Dataset, and its keyword arguments for each split that it has.
    _target_: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    val_args: dict[str, Any] = field(default_factory=dict)
    test_args: dict[str, Any] = field(default_factory=dict)
