"""Decoded images, as the rest of the product sees them."""

from dataclasses import dataclass

import numpy as np

from augsearch.data.seen import Seen
from augsearch.policy.scale import Scale


@dataclass(frozen=True)
class Split:
    images: np.ndarray  # uint8, (N, C, H, W), C-contiguous
    labels: np.ndarray  # int64 indices into Data.classes
    ids: list[str] | list[int]  # names each image in its source, for splits.json
    groups: np.ndarray | None = None  # int64; images of one group (a patient, or copies of a photo) are not independent

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class StoredSplits:
    """What an earlier run drew."""

    ids: dict[str, list[str] | list[int]]  # as in splits.json: train, val, test and perhaps final_train
    shape: tuple[int, int, int]
    scale: Scale | None
    resize: str = "squeeze"  # its Data.resize


@dataclass(frozen=True)
class Data:
    train: Split
    val: Split
    test: Split
    final_train: Split  # for the play-off and the verdict; `train` itself unless verdict.train_size differs
    classes: list[str]
    scale: Scale | None  # how 16-bit or float values became uint8
    notes: list[str]  # what was skipped or dropped, and why
    fingerprint: str  # changes with any pixel, label or membership of a split
    seen: Seen  # the images of train, val and final_train
    resize: str  # how the images came to their size: none, resize (proportions kept), squeeze or crop

    @property
    def shape(self) -> tuple[int, int, int]:
        channels, height, width = self.train.images.shape[1:]
        return channels, height, width
