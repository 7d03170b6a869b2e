"""Values such as -9999 that mark pixels without a measurement. They are told by lying alone, far from the rest."""

from collections.abc import Sequence

import numpy as np

MARK = float(np.finfo(np.float32).min)  # stands for the no-data value that a file declares
_HUGE = 1e20  # no measurement is this large
_NINES = (-999, -9999, -99999, -999999)
_TYPE_LIMITS = (-(2**31), -32768, -32767, 32767, 65535, 2**31, 2**32)  # as float32 holds them


def marked(image: np.ndarray, value: float) -> np.ndarray:
    """A deep image with MARK in place of the no-data value that its file declares."""
    with np.errstate(over="ignore"):  # the value may not fit the image's type
        missing = np.isnan(image) if np.isnan(value) else image == value
    return np.where(missing, np.float32(MARK), image) if missing.any() else image


def sample_of(images: Sequence[np.ndarray], most: int) -> np.ndarray:
    """About `most` values, evenly spaced."""
    stride = 1 + sum(image.size for image in images) // most
    return np.concatenate([image.ravel()[::stride] for image in images])


def _least_gap(value: float, lowest: bool) -> float:
    """How far from the other values this one must lie, in multiples of their range."""
    if value in _NINES or -value in _NINES[1:]:
        return 0.25
    if value in _TYPE_LIMITS:
        return 2
    return 8 if lowest else 1000  # a high value may be a bright object


def _outermost(values: np.ndarray) -> list[float]:
    """Those of the lowest and the highest value that stand apart."""
    low, high = float(values.min()), float(values.max())
    if huge := [end for end in (low, high) if abs(end) >= _HUGE]:
        return huge
    inner = values[(values > low) & (values < high)]
    if not inner.size or inner.min() == inner.max():  # too few values to judge a gap by
        return [low] if low in _NINES else []
    bottom, top = float(inner.min()), float(inner.max())
    gaps = {low: bottom - low, high: high - top}
    if low == 0 and np.mean(values == 0) > 1 / 3:  # a black background
        del gaps[low]
    return [end for end, gap in gaps.items() if gap > _least_gap(end, end == low) * (top - bottom)]


def _apart(values: np.ndarray) -> list[float]:
    found: list[float] = []
    while values.size and (ends := _outermost(values)):
        found += ends
        values = values[~np.isin(values, ends)]
    return found


def values_in(images: Sequence[np.ndarray], most: int) -> list[float]:
    """The no-data values of float32 images. All their values are searched only if a sample of `most` has some."""
    ends = np.array([(image.min(), image.max()) for image in images]).ravel()
    if not np.isfinite(ends).all() or not _apart(np.append(sample_of(images, most), ends)):
        return []
    return _apart(np.append(sample_of(images, max(10**7, images[0].size + 1)), ends))
