"""Images that have no label stop the run, or are left out."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from augsearch.data.frames import Frame
from augsearch.data.missing import Missing
from augsearch.data.source import PART_NAMES, TEST, VAL, Pixels, Source, some
from augsearch.errors import InputError


def labelled(
    labels: Missing, parts: np.ndarray, setting: str | None, place: Callable[[int], str]
) -> tuple[np.ndarray, list[str]]:
    """Which images have a label, and notes on the others. `place` names an image for the user."""
    missing = np.array([label is not None for label in labels])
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
    missing = source.targets.missing(setting)
    kept, notes = labelled(missing, source.parts, setting, lambda index: f"Image {source.ids[index]}")
    if kept.all():
        return source
    indices = np.flatnonzero(kept)
    return dataclasses.replace(
        source,
        ids=[source.ids[index] for index in indices],  # type: ignore[arg-type]
        targets=source.targets.take(indices),
        pixels=_Some(source.pixels, indices),
        parts=source.parts[indices],
        groups=None if source.groups is None else np.unique(source.groups[indices], return_inverse=True)[1],
        notes=source.notes + notes,
    )
