"""The `data` group."""

from dataclasses import dataclass, field
from typing import Any

from augsearch.config.schema.fields import one_of, within
from augsearch.errors import InputError

Ignored = int | str | list[int] | None  # a mask's value, a colour, or "none"


@dataclass(frozen=True, kw_only=True)
class Columns:
    path: str | None = None
    label: str | list[str] | None = None
    mask: str | None = None
    split: str | None = None
    group: str | None = None

    @property
    def labels(self) -> list[str]:
        return [self.label] if isinstance(self.label, str) and self.label else list(self.label or ())

    def targets(self) -> tuple[str, list[str]]:
        """Their role, and the names that the user gave them."""
        if self.mask and self.label:
            raise InputError("data.columns.label cannot act beside data.columns.mask. Remove one.")
        return ("mask", [self.mask]) if self.mask else ("label", self.labels)


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    reader: dict[str, Any]
    path: str | None = None
    channels: str | None = one_of("first", "last", default=None)
    alpha: str | None = one_of("transparency", "channel", default=None)
    layout: str | None = one_of("classes", "splits", default=None)
    subfolders: str | None = one_of("groups", "pooled", default=None)
    columns: Columns = field(default_factory=Columns)
    images: str | None = None
    masks: str | None = None
    ignore_index: Ignored = None
    missing_labels: str | None = one_of("skip", "keep", default=None)
    _target_: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    val_args: dict[str, Any] = field(default_factory=dict)
    test_args: dict[str, Any] = field(default_factory=dict)
    split_seed: int = within(0, 2**32 - 1)
    train_size: int | None = within(2)
    val_size: int | None = within(2)
    test_size: int | None = within(2)
    image_size: int | None = within(4, 4096)
    resize: str | None = one_of("crop", "squeeze", default=None)
    near_copies: bool
    max_pixels: int = within(1)
    max_gigabytes: float = within(0, above=True)
