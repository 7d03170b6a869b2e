"""Whether the user's splits have classes in common, and what the drawn splits lack or leave out."""

import numpy as np

from augsearch.data.source import PART_NAMES, TEST, TRAIN, VAL, Source, some
from augsearch.data.splits import Drawn
from augsearch.errors import InputError


def _counts(source: Source, rows: np.ndarray) -> list[tuple[str, int]]:
    return list(zip(source.targets.names, source.targets.counts(rows).tolist(), strict=True))


def _present(source: Source, part: int) -> list[str]:
    return [name for name, count in _counts(source, np.flatnonzero(source.parts == part)) if count]


def require_shared_classes(source: Source) -> None:
    """On a split with none of the training classes, every policy would score 0%."""
    trained = _present(source, TRAIN)
    for part in (VAL, TEST):
        own = _present(source, part)
        if trained and part in source.parts and not set(own) & set(trained):
            raise InputError(
                f"The {PART_NAMES[part]} split shares no class with training: it has {some(own) or 'none'}, and "
                f"training has {some(trained)}. Name the classes alike, or remove that split."
            )


def absent(source: Source, drawn: Drawn) -> list[str]:
    """A note for each split that lacks some classes."""
    notes = []
    for split, rows in (("training", drawn.train), ("validation", drawn.val), ("test", drawn.test)):
        if names := [name for name, count in _counts(source, rows) if not count]:
            notes.append(f"No {split} images of: {some(names)}")
    return notes


def undrawn(source: Source, usable: np.ndarray, drawn: np.ndarray) -> list[str]:
    """A note on the usable images that are in no split, if there are any."""
    left = np.setdiff1d(usable, drawn)
    if not len(left):
        return []
    classes = some([f"{name} ({count:,})" for name, count in _counts(source, left) if count], 12)
    listed = f": {classes}" if classes else ""
    return [f"Left {len(left):,} of {len(usable):,} images undrawn{listed}. data.train_size draws more"]
