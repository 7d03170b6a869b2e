"""Any number of labels for each image."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np

from augsearch.data.frames import Size
from augsearch.data.missing import Missing, blank_where
from augsearch.data.source import encode
from augsearch.data.targets.base import Targets
from augsearch.data.targets.strata import by_rarest
from augsearch.errors import InputError


class Labels(Targets):
    """`values` are (N, K): 0, 1, or NaN where it is not known."""

    task = "multilabel"

    @classmethod
    def from_marks(cls, marks: np.ndarray, names: list[str] | None) -> Self:
        if marks.ndim != 2 or marks.dtype.kind not in "biuf":
            raise InputError(
                f"task=multilabel needs 0/1 labels shaped (N, labels), but these are {marks.dtype} {marks.shape}."
            )
        marks = marks.astype(np.float32)
        if np.isin(marks, (-1, 1)).all():  # as CelebA writes them
            marks = marks.clip(0)
        if len(wrong := np.argwhere(~np.isin(marks, (0, 1)) & ~np.isnan(marks))):
            row, column = wrong[0]
            raise InputError(f"task=multilabel needs labels of 0 or 1, but image {row} has {marks[row, column]:g}.")
        return cls(names or [str(column) for column in range(marks.shape[1])], marks)

    @classmethod
    def from_lists(cls, lists: Sequence[Collection[str]]) -> Self:
        names, columns = encode([label for own in lists for label in own])
        marks = np.zeros((len(lists), len(names)), np.uint8)
        marks[np.repeat(np.arange(len(lists)), [len(own) for own in lists]), columns] = 1
        return cls(names, marks)

    def missing(self, setting: str | None) -> Missing:
        return blank_where(np.isnan(self.values).any(1).tolist())

    def strata(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        return by_rarest(self.values[rows] == 1, units)

    def require_learnable(self, rows: np.ndarray) -> None:
        if np.isin(self.counts(rows), (0, len(rows))).all():
            raise InputError("All training images have the same labels, so there is nothing to learn. Check them.")

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return (self.values[rows] == 1).sum(0)

    def at(self, rows: np.ndarray, size: Size) -> np.ndarray:
        return self.values[rows].astype(np.uint8, order="C")
