"""Decoded images, as the rest of the product sees them."""

import itertools
from dataclasses import dataclass

import numpy as np

from augsearch.data.items import ItemForm
from augsearch.data.seen import Seen
from augsearch.policy.scale import Scale

IGNORED = 255  # in a mask: a pixel that is not scored


@dataclass(frozen=True)
class Split:
    images: np.ndarray  # uint8, (N, C, H, W), C-contiguous
    # classification: int64 (N,), indices into Data.classes
    # multilabel: uint8 (N, K) of 0 and 1
    # regression: (N, K) in the user's units; float32, or float64 where that would blur their differences
    # segmentation: uint8 (N, H, W), indices into Data.classes or IGNORED
    # other: objects (N,), the Dataset's own targets, with their tv_tensors at the images' size
    labels: np.ndarray
    ids: list[str] | list[int]  # names each image in its source, for splits.json
    groups: np.ndarray | None = None  # int64; images of one group (a patient, or copies of a photo) are not independent
    places: np.ndarray | None = None  # of training images: see data/order.py

    def __len__(self) -> int:
        return len(self.labels)

    def rows(self, chosen: np.ndarray) -> "Split":
        """The images for which `chosen` is true, to train or validate on."""
        return Split(self.images[chosen], self.labels[chosen], list(itertools.compress(self.ids, chosen)))  # type: ignore[arg-type]

    def __add__(self, other: "Split") -> "Split":
        images, labels = np.concatenate([self.images, other.images]), np.concatenate([self.labels, other.labels])
        return Split(images, labels, [*self.ids, *other.ids])  # type: ignore[arg-type]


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
    classes: list[str]  # or the names of the labels or numbers
    scale: Scale | None  # how 16-bit or float values became uint8
    notes: list[str]  # what was skipped or dropped, and why
    fingerprint: str  # changes with any pixel, target or membership of a split
    seen: Seen  # the images of train, val and final_train
    resize: str  # how the images came to their size: none, resize (proportions kept), squeeze or crop
    task: str
    counts: dict[str, list[int]]  # for train, val and test: how many images have each of `classes`
    form: ItemForm  # of the items of the user's Dataset
    own_validation: bool  # the user gave that split, which may then differ from training on purpose

    @property
    def shape(self) -> tuple[int, int, int]:
        channels, height, width = self.train.images.shape[1:]
        return channels, height, width
