"""Labels that stand for none, such as NA and -1, which must not become classes."""

import dataclasses
import re
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from augsearch.data.frames import Frame
from augsearch.data.source import PART_NAMES, TEST, VAL, Pixels, Source, some
from augsearch.errors import InputError

# What pandas, R, databases and spreadsheets write, and people type.
_MISSING = re.compile(r"|nan?|n/a|n\.a\.|<na>|null|\\n|[-–—?.]+|#n/a|#[a-z/0]+[!?]|err:\d+|unlabell?ed", re.IGNORECASE)


def is_missing(value: str) -> bool:
    return bool(_MISSING.fullmatch(value))


def _placeholders(names: set[str]) -> set[str]:
    """A negative number among labels that count from zero is one too, but not the -1 of the pair -1 and 1."""
    found = set(filter(is_missing, names))
    if "+" in names:
        found.discard("-")
    negative = {name for name in names if re.fullmatch(r"-\d+", name)}
    if len(negative) == 1 and re.fullmatch(r"-(1|100|9+)", min(negative)) and names - found != {"-1", "1"}:
        found |= negative
    return found


def labelled(
    labels: Sequence[str], parts: np.ndarray, setting: str | None, place: Callable[[int], str]
) -> tuple[np.ndarray, list[str]]:
    """Which images have a label, and notes on the others. `place` names an image for the user."""
    placeholders = _placeholders(set(labels))
    if setting == "keep":
        placeholders &= {""}
    missing = np.array([label in placeholders for label in labels])
    kept, notes = ~missing, []
    for part in (VAL, TEST):
        own = parts == part
        if own.any() and missing[own].all():  # as competitions give their test sets
            notes.append(f"Skipped {own.sum()} (no label): the whole {PART_NAMES[part]} split")
            missing &= ~own
    if missing.any():
        rows = np.flatnonzero(missing).tolist()
        if setting != "skip" or not kept.any():
            label = labels[rows[0]]
            shown, keep = (f" ('{label}')", ", or =keep if that is a class") if label else ("", "")
            others = f", nor have {len(rows) - 1} more" if len(rows) > 1 else ""
            raise InputError(
                f"{place(rows[0])} has no label{shown}{others}. Set data.missing_labels=skip to leave such out{keep}."
            )
        notes.append(f"Skipped {len(rows)} (no label): {some([place(row) for row in rows])}")
    return kept, notes


class _Some:
    """Some of another source's images."""

    def __init__(self, pixels: Pixels, indices: np.ndarray) -> None:
        self._pixels, self._indices = pixels, indices

    @property
    def floats(self) -> bool:
        return self._pixels.floats

    def shapes(self) -> list[tuple[int, int, int]]:
        return self._pixels.shapes()

    def identities(self) -> Sequence[Hashable] | None:
        every = self._pixels.identities()
        return every and [every[index] for index in self._indices]

    def read(self, indices: np.ndarray, frames: Sequence[Frame]) -> list[list[np.ndarray] | str]:
        return self._pixels.read(self._indices[indices], frames)


def without_unlabelled(source: Source, setting: str | None) -> Source:
    """For sources whose images are numbered: those that stay keep their ids."""
    names = [source.classes[label] for label in source.labels.tolist()]
    kept, notes = labelled(names, source.parts, setting, lambda index: f"Image {source.ids[index]}")
    if kept.all():
        return source
    indices = np.flatnonzero(kept)
    used, labels = np.unique(source.labels[indices], return_inverse=True)
    return dataclasses.replace(
        source,
        ids=[source.ids[index] for index in indices],  # type: ignore[arg-type]
        classes=[source.classes[label] for label in used],
        labels=labels,
        pixels=_Some(source.pixels, indices),
        parts=source.parts[indices],
        groups=None if source.groups is None else np.unique(source.groups[indices], return_inverse=True)[1],
        notes=source.notes + notes,
    )
