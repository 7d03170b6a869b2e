"""What a reader finds: every image's name and target, and a way to get the pixels of some."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from augsearch.data.frames import Frame
from augsearch.data.items import ItemForm
from augsearch.data.targets.base import Targets

TRAIN, VAL, TEST = range(3)
PART_NAMES = ("train", "val", "test")
PARTS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST} | dict.fromkeys(
    ("val", "valid", "validation"), VAL
)
SEGMENTATION = "That is segmentation data: set task=segmentation."


class Pixels(Protocol):
    def shapes(self) -> list[tuple[int, int, int]]:
        """(C, H, W) of a few images from across the source."""

    def identities(self) -> Sequence[Hashable] | None:
        """For every image, a value that exact copies share, if that is cheap to get without decoding."""

    def read(self, indices: np.ndarray, frames: Sequence[Frame]) -> list[list[np.ndarray] | str]:
        """Each image as (C, *size) in each frame, uint8 or else float32 in its own units; or why it is unreadable."""

    @property
    def floats(self) -> bool:
        """Whether what `read` gave as float32 was floats in the source."""


@dataclass
class Source:
    ids: list[str] | list[int]
    targets: Targets
    pixels: Pixels
    parts: np.ndarray  # the user's own split of each image; all TRAIN where there is none
    groups: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    form: ItemForm = field(default_factory=ItemForm)

    @property
    def task(self) -> str:
        return self.targets.task


def spread(count: int, most: int = 64) -> list[int]:
    """Indices from across a list."""
    return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()


def some(names: Sequence[object], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def part_ids(lengths: dict[int, int]) -> tuple[list[str] | list[int], np.ndarray]:
    """Ids and parts for sources that number their images within each split."""
    parts = np.repeat(list(lengths), list(lengths.values()))
    if len(lengths) == 1:
        return list(range(len(parts))), parts
    return [f"{PART_NAMES[part]}/{row}" for part, length in lengths.items() for row in range(length)], parts


def encode(values: Any) -> tuple[list[str], np.ndarray]:
    """Class names, in numeric order if all are numbers, and each label's index among them."""
    found, labels = np.unique(np.asarray(values), return_inverse=True)
    names = [str(name) for name in found]
    if not all(name.removeprefix("-").isdecimal() for name in names):
        return names, labels
    order = sorted(range(len(names)), key=lambda index: int(names[index]))
    return [names[index] for index in order], np.argsort(order)[labels]
