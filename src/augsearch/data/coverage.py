"""Whether the user's splits have classes in common, and how much of a source the drawn splits leave out."""

import numpy as np

from augsearch.data.source import PART_NAMES, TEST, TRAIN, VAL, Source, some
from augsearch.errors import InputError


def require_shared_classes(source: Source) -> None:
    """On a split with none of the training classes, every policy would score 0%."""
    trained = np.unique(source.labels[source.parts == TRAIN])
    for part in (VAL, TEST):
        own = np.unique(source.labels[source.parts == part])
        if len(own) and len(trained) and not np.isin(own, trained).any():
            theirs, ours = (some([source.classes[label] for label in labels]) for labels in (own, trained))
            raise InputError(
                f"The {PART_NAMES[part]} split shares no class with training: it has {theirs}, and training has "
                f"{ours}. Name the classes alike, or remove that split."
            )


def undrawn(source: Source, usable: np.ndarray, drawn: np.ndarray) -> list[str]:
    """A note on the usable images that are in no split, if there are any."""
    left = np.setdiff1d(usable, drawn)
    if not len(left):
        return []
    counts = np.bincount(source.labels[left], minlength=len(source.classes))
    classes = some([f"{name} ({count:,})" for name, count in zip(source.classes, counts, strict=True) if count], 12)
    return [f"Left {len(left):,} of {len(usable):,} images undrawn: {classes}. data.train_size draws more"]
