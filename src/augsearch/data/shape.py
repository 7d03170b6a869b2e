"""The one size that all images are brought to."""

from collections import Counter

import numpy as np

from augsearch.data.frames import Size, scaled

LARGEST_DEFAULT_SIDE = 64
_ALIKE = np.log(1.1)  # proportions that differ by less are the same to the eye
_SAME = np.log(1.03)  # and by less than this, the same but for rounding
_MOST = 0.75


def _typical(sizes: list[Size]) -> Size | None:
    """The shape of most images. None where a square serves as well, as for photos of all proportions."""
    commonest, count = Counter(sizes).most_common(1)[0]
    if count >= _MOST * len(sizes):
        return commonest
    ratios = np.log([width / height for height, width in sizes])
    middle = np.median(ratios)
    alike = np.mean(abs(ratios - middle) < _ALIKE) >= _MOST
    if abs(middle) < (_ALIKE if alike else np.log(2)):
        return None
    height = round(np.median([height for height, _ in sizes]))
    return height, round(height * np.exp(middle))


def common_size(shapes: list[tuple[int, int, int]], side: int | None, largest: int = LARGEST_DEFAULT_SIDE) -> Size:
    """The typical shape, shrunk to the area of a square of side `largest`. Mixed shapes get a square."""
    if side or not shapes:
        return (side or LARGEST_DEFAULT_SIDE,) * 2
    sizes = [shape[1:] for shape in shapes]
    if typical := _typical(sizes):
        height, width = typical
        return scaled(typical, min(1, largest / (height * width) ** 0.5))
    side = int(np.median([max(size) for size in sizes]))
    return (max(4, min(side, largest)),) * 2


def one_proportion(sizes: list[Size]) -> bool:
    return not sizes or bool(np.ptp(np.log([width / height for height, width in sizes])) < _SAME)


def resizing(sizes: list[Size], size: Size, cropping: bool) -> str:
    """The name of what brings images of these sizes to `size`."""
    if set(sizes) <= {size}:
        return "none"
    # A shrunk side is rounded to whole pixels, which changes the proportions of a thin image by more.
    rounded = all(abs(min(size) - max(size) * min(own) / max(own)) < 1 for own in sizes)
    same_way = all((own[0] - own[1]) * (size[0] - size[1]) >= 0 for own in sizes)
    if one_proportion([*sizes, size]) or (one_proportion(sizes) and rounded and same_way):
        return "resize"
    return "crop" if cropping else "squeeze"
