"""Masks in image files, each turned as its image is."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from PIL import Image

from augsearch.cores import usable_cores
from augsearch.data.decode import Options, opened, own_limit, why_unreadable
from augsearch.data.file_sample import unless_unreadable
from augsearch.data.formats.base import upright
from augsearch.data.frames import Size
from augsearch.data.masks.mask import Mask, fitting, from_picture, from_planes
from augsearch.errors import InputError

_BATCH = 32  # masks that are held at full size at a time
_LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif")
_Result = TypeVar("_Result")


class _Header(NamedTuple):
    size: Size  # upright
    orientation: int


def _in_parallel(function: Callable[[int], _Result], rows: list[int]) -> Iterator[_Result]:
    for start in range(0, len(rows), _BATCH):
        with own_limit(), ThreadPoolExecutor(usable_cores()) as pool:
            results = list(pool.map(function, rows[start : start + _BATCH]))
        yield from results


def _header(path: Path, options: Options) -> _Header | None:
    with unless_unreadable(), opened(path, options) as stored:
        return _Header(stored.upright_shape()[1:], stored.orientation())
    return None


class MaskFiles:
    def __init__(self, images: list[Path], masks: list[Path], options: Options) -> None:
        """`options` are those that the images are decoded with."""
        self._masks, self._options = masks, Options(options.max_pixels)
        self._images = list(_in_parallel(lambda row: _header(images[row], options), list(range(len(images)))))
        self._turns = self._missing_turns(images)

    def _missing_turns(self, images: list[Path]) -> dict[int, int]:
        """The rotation tags that masks lack. Some tools draw on an image as it is shown, others as it is stored."""
        untagged, drawn_as_stored = {}, {}
        for row, image in enumerate(self._images):
            if not image or image.orientation not in range(2, 9):
                continue
            with own_limit():
                mask = _header(self._masks[row], self._options)
            if mask and mask.orientation not in range(2, 9):
                untagged[row] = image.orientation
                if image.orientation >= 5 and image.size[0] != image.size[1]:  # only then does the size tell
                    drawn_as_stored[row] = mask.size != image.size
        habits = set(drawn_as_stored.values())
        unclear = [row for row in untagged if row not in drawn_as_stored]
        if unclear and len(habits) != 1:
            raise InputError(
                f"{images[unclear[0]]} has a rotation tag and its mask {self._masks[unclear[0]].name} has none, so "
                "it is not clear how they align. Save both the same way up, with no tag."
            )
        return {row: turn for row, turn in untagged.items() if drawn_as_stored.get(row, True in habits)}

    def _mask(self, row: int) -> Mask:
        path = self._masks[row]
        try:
            with opened(path, self._options) as stored:
                pixels = stored.pixels(max(stored.shape))
                if isinstance(pixels, Image.Image):
                    mask = from_picture(str(path), pixels)
                else:
                    mask = from_planes(str(path), pixels, stored.alpha)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # decoders raise many types for a damaged file
            raise InputError(f"The mask {path} is unreadable ({why_unreadable(error)}).") from None
        values = upright(mask.values[None], self._turns.get(row, 1))[0]
        mask = mask._replace(values=values, lossy=path.suffix.lower() in _LOSSY)
        image = self._images[row]  # an unreadable one is reported and skipped later
        return fitting(mask, image.size) if image else mask

    def __call__(self, rows: list[int]) -> Iterator[Mask]:
        return _in_parallel(self._mask, rows)
