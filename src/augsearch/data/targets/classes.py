"""One class for each image."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from augsearch.data.frames import Size
from augsearch.data.missing import Missing, missing_classes
from augsearch.data.source import encode, some
from augsearch.data.targets.base import Targets
from augsearch.errors import InputError


def is_one_hot(labels: np.ndarray) -> bool:
    return labels.ndim == 2 and bool(np.isin(labels, (0, 1)).all() and (labels.sum(1) == 1).all())


def flat_labels(labels: np.ndarray) -> np.ndarray:
    """One label for each image, from (N,), (N, 1) or one-hot (N, K)."""
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError("The labels contain NaN or infinity. Remove the images that have no label.")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif is_one_hot(labels):
        labels = labels.argmax(1)
    if labels.ndim != 1:
        raise InputError(
            f"The labels have shape {labels.shape}, but classification needs one class for each image. "
            "Set task=multilabel, task=regression or task=segmentation."
        )
    whole = labels.dtype.kind in "biu" or (labels.dtype.kind == "f" and (labels == labels.round()).all())
    return labels.astype(np.int64) if whole else labels.astype(str)


class Classes(Targets):
    """`values` are indices into `names`."""

    task = "classification"

    @classmethod
    def of(cls, labels: Any) -> Self:
        return cls(*encode(labels))

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray], names: Sequence[Any]) -> Self:
        """Each split's labels, and its own names for them or None.

        Each ImageFolder numbers the classes that it has, so splits are matched by name where there are names.
        """
        labels = [flat_labels(array) for array in arrays]
        for own, values in zip(names, labels, strict=True):
            usable = own and values.dtype.kind == "i" and len(own) == len(set(own))
            if not (usable and 0 <= values.min() <= values.max() < len(own)):
                return cls.of(np.concatenate(labels))
        classes = list(dict.fromkeys(name for own in names for name in own))
        place = {name: index for index, name in enumerate(classes)}
        tables = [np.array([place[name] for name in own]) for own in names]
        return cls(classes, np.concatenate([table[values] for table, values in zip(tables, labels, strict=True)]))

    @property
    def labels(self) -> np.ndarray:
        return self.values

    def missing(self, setting: str | None) -> Missing:
        return missing_classes([self.names[label] for label in self.values.tolist()], setting)

    def take(self, rows: np.ndarray) -> Self:
        used, labels = np.unique(self.values[rows], return_inverse=True)
        return type(self)([self.names[label] for label in used], labels)

    def strata(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        return self.values[rows]

    def fewest(self, rows: np.ndarray) -> int:
        return len(np.unique(self.values[rows]))

    def _other_task(self) -> str:
        """Numbers and lists that are taken for classes make many small ones."""
        if len(self.names) > 5 and all(re.fullmatch(r"[-+.,\d]+", name) for name in self.names):
            return " If the labels are amounts, set task=regression."
        if len(self.names) > 5 and any(re.search(r"[ ,;|]", name) for name in self.names):
            return " If the labels are lists, set task=multilabel."
        return ""

    def shortage(self, rows: np.ndarray, units: np.ndarray, needed: int, what: str) -> str | None:
        pairs = np.unique(np.stack([self.values[rows], units]), axis=1)
        counts = np.bincount(pairs[0], minlength=len(self.names))
        short = [f"'{name}' ({n})" for name, n in zip(self.names, counts, strict=True) if 0 < n < needed]
        if not short:
            return None
        advice = f"Add images, or remove or merge the class.{self._other_task()}"
        return f"class {some(short)}. Each needs at least {needed} {what}. {advice}"

    def require_learnable(self, rows: np.ndarray) -> None:
        found = [self.names[label] for label in np.unique(self.values[rows])]
        if len(found) < 2:
            raise InputError(
                f"The training images need at least two classes. Found: {some(found) or 'none'}. Add another."
            )

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.values[rows], minlength=len(self.names))

    def at(self, rows: np.ndarray, size: Size) -> np.ndarray:
        return self.values[rows].astype(np.int64)
