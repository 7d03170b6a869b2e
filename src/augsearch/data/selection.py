"""Which images of a source go into which split: drawn anew, or as an earlier run stored them."""

from typing import NamedTuple

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data import coverage
from augsearch.data.copies import Copies
from augsearch.data.dataset import StoredSplits
from augsearch.data.decoded import Decoded
from augsearch.data.seen import Seen
from augsearch.data.source import TRAIN, Source, some
from augsearch.data.splits import SMALL, Drawn, Splitter
from augsearch.data.survey import Survey
from augsearch.errors import InputError

_MOST_COMPARED = 15_000  # each with each, which takes time in the square of their number


class Selection(NamedTuple):
    drawn: Drawn
    units: np.ndarray  # for every image of the source; related images share a number
    notes: list[str]


def _worth_reading_whole(source: Source, copies: Copies) -> bool:
    """Copies that are known before the draw stay together. Those found during it can only be dropped."""
    count = len(source.ids)
    own_splits = bool((source.parts != TRAIN).any())
    return count <= SMALL or (count <= _MOST_COMPARED and (own_splits or copies.in_sample()))


def _compare_within_splits(copies: Copies, drawn: Drawn) -> None:
    """The verdict needs the test set's groups. Those of the other splits only go into notes."""
    copies.compare(drawn.test)
    for split in (drawn.val, np.union1d(drawn.train, drawn.final_train)):
        copies.compare(split[:_MOST_COMPARED])


def draw(
    source: Source, settings: DataSettings, survey: Survey, decoded: Decoded, final_size: int | None, seen: Seen | None
) -> Selection:
    copies = Copies(source, survey, settings.near_copies)
    usable = np.arange(len(source.ids))
    if whole := _worth_reading_whole(source, copies):
        usable = survey.add(usable)
        decoded.require_readable()
        copies.compare(usable)
    else:
        copies.compare_stored_bytes()
    kept = copies.without_own_copies(usable)
    try:
        drawn = Splitter(source, kept, copies, settings).draw(final_size, seen)
    finally:  # unreadable files are the likelier cause of too few images
        decoded.require_readable()
    if not whole:
        _compare_within_splits(copies, drawn)
    left = np.setdiff1d(kept, [*decoded.unreadable, *copies.dropped()])
    notes = copies.notes(drawn.everything) + coverage.undrawn(source, left, drawn.everything)
    return Selection(drawn, copies.units(), notes)


def relatives(source: Source, settings: DataSettings, survey: Survey, indices: np.ndarray) -> np.ndarray:
    """The units of these images from themselves alone, so that a new run and a resumed one find the same."""
    copies = Copies(source, survey, settings.near_copies)
    copies.compare(survey.add(indices)[:_MOST_COMPARED])
    return copies.units()[indices]


def _indices(source: Source, stored: StoredSplits) -> Drawn:
    places = {name: index for index, name in enumerate(source.ids)}
    lists = [stored.ids[name] for name in ("train", "val", "test")]
    lists.append(stored.ids.get("final_train", lists[0]))
    if missing := list(dict.fromkeys(name for names in lists for name in names if name not in places)):
        raise InputError(f"The data has changed: {len(missing)} of the run's images are missing: {some(missing)}.")
    return Drawn(*(np.array([places[name] for name in names], int) for names in lists))


def restore(source: Source, settings: DataSettings, survey: Survey, stored: StoredSplits) -> Selection:
    drawn = _indices(source, stored)
    copies = Copies(source, survey, settings.near_copies)
    test, searched = survey.add(drawn.test), survey.add(drawn.searched)
    copies.compare(np.concatenate([test, searched[:_MOST_COMPARED]]))
    units = copies.units()
    leaked = test[(copies.originals(test, searched) >= 0) | np.isin(units[test], units[searched])]
    notes = []
    if len(leaked):
        notes.append(
            f"{len(leaked)} of this run's {len(test)} test images have a copy, or a member of their group, in training "
            f"or validation, so its verdict may be wrong: {some([source.ids[index] for index in leaked])}. "
            "A new search keeps them apart."
        )
    return Selection(drawn, units, notes)
