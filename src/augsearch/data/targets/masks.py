"""A class for each pixel."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from augsearch.config.schema.data import Ignored
from augsearch.data.clusters import numbered
from augsearch.data.dataset import IGNORED
from augsearch.data.frames import Size, nearest
from augsearch.data.masks.legend import legend
from augsearch.data.masks.mask import Mask, contents
from augsearch.data.shape import common_size
from augsearch.data.source import some, spread
from augsearch.data.targets.base import Targets
from augsearch.data.targets.strata import by_rarest
from augsearch.errors import InputError

_SIDES = (64, 96, 128, 192, 256, 384, 512)  # of squares with the areas that are tried
_LEAST_IOU = 0.85
_LEAST_SHRINKING = 0.85
_SAMPLE = 16


def _survives(masks: list[np.ndarray], size: Size) -> bool:
    """Whether every class is still nearly in its place after shrinking and enlarging again."""
    shared, total = np.zeros(IGNORED + 1), np.zeros(IGNORED + 1)
    for mask in masks:
        again = nearest(nearest(mask, size), mask.shape)
        shared += np.bincount(mask[mask == again], minlength=IGNORED + 1)
        total += np.bincount(np.append(mask, again), minlength=IGNORED + 1)
    return bool((shared >= _LEAST_IOU * (total - shared))[:IGNORED].all())


class Masks(Targets):
    """`values` are the numbers by which `read` gives the masks. All are read once, to find the classes."""

    task = "segmentation"
    croppable = False
    planes = 1

    def __init__(self, read: Callable[[list[int]], Iterable[Mask]], count: int, ignored: Ignored) -> None:
        self._read = read
        self._contents = [contents(mask) for mask in read(list(range(count)))]
        names, self._classes, notes = legend(self._contents, ignored)
        super().__init__(names, np.arange(count))
        self.notes = notes
        self._present = np.zeros((count, len(names)), bool)
        for present, classes in zip(self._present, self._classes, strict=True):
            present[classes[classes != IGNORED]] = True

    def sameness(self) -> np.ndarray:
        """By the areas of their classes, which mirroring keeps."""
        return numbered(self._contents[number].pixels.tobytes() for number in self.values)

    def strata(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        return by_rarest(self._present[self.values[rows]], units)

    def require_learnable(self, rows: np.ndarray) -> None:
        found = [name for name, count in zip(self.names, self.counts(rows), strict=True) if count]
        if len(found) < 2:
            raise InputError(
                f"The training masks, such as {self._contents[self.values[rows[0]]].name}, need at least two classes. "
                f"Found: {some(found) or 'none'}. Check them, and data.ignore_index."
            )

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return self._present[self.values[rows]].sum(0)

    def _indices(self, rows: np.ndarray, size: Size | None) -> Iterator[np.ndarray]:
        numbers = self.values[rows].tolist()
        for number, mask in zip(numbers, self._read(numbers), strict=True):
            values = nearest(mask.values, size) if size else mask.values
            known = self._contents[number].values
            if not np.isin(values, known).all():
                raise InputError(f"The mask {mask.name} is different each time that it is read.")
            yield self._classes[number][np.searchsorted(known, values)]

    def default_size(self, shapes: list[tuple[int, int, int]], train: np.ndarray, most_side: int) -> Size:
        """The smallest at which thin structures survive."""
        if not len(train):  # the splits will say so
            return common_size(shapes, None)
        first_of_each_class = self._present[self.values[train]].argmax(0)[:_SAMPLE]
        sample = list(self._indices(train[np.union1d(spread(len(train), _SAMPLE), first_of_each_class)], None))
        sizes = [common_size(shapes, None, side) for side in _SIDES if side <= max(most_side, _SIDES[0])]
        # Shrinking by a little would blur the images and save next to nothing.
        smaller = [size for size in sizes if size[0] < _LEAST_SHRINKING * sizes[-1][0]]
        return next((size for size in smaller if _survives(sample, size)), sizes[-1])

    def at(self, rows: np.ndarray, size: Size) -> np.ndarray:
        return np.ascontiguousarray(list(self._indices(rows, size)))
