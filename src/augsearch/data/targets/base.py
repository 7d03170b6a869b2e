"""What every kind of targets answers, so that splitting and loading need not know the task."""

import copy
from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from augsearch.data.frames import Size
from augsearch.data.missing import Missing
from augsearch.data.shape import common_size


class Targets(ABC):
    """The targets of a whole source. `rows` are indices of its images."""

    task: ClassVar[str]
    croppable: ClassVar[bool] = True  # False where they lie on the image, and a crop would cut them
    planes: ClassVar[int] = 0  # the bytes that they add to each pixel

    def __init__(self, names: list[str], values: np.ndarray) -> None:
        self.names = names
        self.values = values  # one entry for each image
        self.notes: list[str] = []

    @property
    def labels(self) -> np.ndarray:
        """Each image's class, where it has just one; else zeros. Files of two classes are not copies by name."""
        return np.zeros(len(self.values), int)

    def sameness(self) -> np.ndarray:
        """A number that images with equal targets share. Look-alikes with different targets are rarely copies."""
        return np.unique(self.values, axis=0, return_inverse=True)[1].ravel()

    def missing(self, setting: str | None) -> Missing:
        return [None] * len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        taken = copy.copy(self)
        taken.values = self.values[rows]
        return taken

    @abstractmethod
    def strata(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        """A number from 0 for each row. Every split gets its share of each. Rows of one unit stay together."""

    def fewest(self, rows: np.ndarray) -> int:
        """The number of classes that a split drawn from these rows must have room for."""
        return 0

    def shortage(self, rows: np.ndarray, units: np.ndarray, needed: int, what: str) -> str | None:
        """Why these training rows cannot fill `needed` splits, if so. `what` is the word for their units."""
        count = len(np.unique(units))
        return f"there are {count} {what}, and at least {needed} are needed. Add some." if count < needed else None

    @abstractmethod
    def require_learnable(self, rows: np.ndarray) -> None:
        """Stops if the targets of these training rows do not vary."""

    @abstractmethod
    def counts(self, rows: np.ndarray) -> np.ndarray:
        """For each name, how many of these images have it."""

    def default_size(self, shapes: list[tuple[int, int, int]], train: np.ndarray, most_side: int) -> Size:
        """Where the user and the net ask for none. Memory allows the area of a square of `most_side`."""
        return common_size(shapes, None)

    def at(self, rows: np.ndarray, size: Size) -> np.ndarray:
        """As in Split.labels, for images of that size."""
        return self.values[rows]

    def content(self, values: np.ndarray) -> bytes:
        """Of what `at` gave, for the fingerprint."""
        return values.tobytes()
