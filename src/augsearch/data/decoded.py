"""The images of a source that have been decoded so far, within the limits."""

import numpy as np

from augsearch.data.frames import Frame, size_of
from augsearch.data.source import Source, some
from augsearch.errors import InputError


class Decoded:
    def __init__(self, source: Source, frame: Frame, channels: int, max_gigabytes: float) -> None:
        self._frame, self.size = frame, size_of(frame)
        self.images: dict[int, np.ndarray] = {}  # in that frame
        self.unreadable: dict[int, str] = {}
        self._source, self._channels, self._max_gigabytes = source, channels, max_gigabytes
        self._tried = np.zeros(len(source.ids), bool)

    def _fits(self, count: int) -> bool:
        return self._gigabytes(count) <= self._max_gigabytes

    def _gigabytes(self, count: int) -> float:
        return count * self._channels * self.size[0] * self.size[1] / 1e9

    def read(self, indices: np.ndarray, frame: Frame) -> dict[int, np.ndarray]:
        """The readable ones. They are also kept in the final frame while there is room, to decode each once."""
        keeping = self._fits(len(self.images) + len(indices))
        frames = [frame, self._frame] if keeping and frame != self._frame else [frame]
        images = {}
        self._tried[indices] = True
        for index, found in zip(indices.tolist(), self._source.pixels.read(indices, frames), strict=True):
            if isinstance(found, str):
                self.unreadable[index] = f"{self._source.ids[index]} ({found})"
            elif any(image.dtype != np.uint8 and not np.isfinite(image).all() for image in found):
                raise InputError(f"Image {self._source.ids[index]} contains NaN or infinity. Fill those values.")
            else:
                images[index] = found
        if keeping:
            self.images |= {index: found[-1] for index, found in images.items()}
        return {index: found[0] for index, found in images.items()}

    def keep(self, indices: np.ndarray) -> None:
        """Leaves exactly these in `images`."""
        if not self._fits(len(indices)):
            raise InputError(
                f"{len(indices):,} images of {self.size[0]}x{self.size[1]} take {self._gigabytes(len(indices)):.3g} "
                "GB, above the limit. Lower data.image_size or the splits' sizes, or raise data.max_gigabytes."
            )
        self.images = {index: self.images[index] for index in indices.tolist() if index in self.images}
        if missing := [index for index in indices.tolist() if index not in self.images]:
            self.read(np.array(missing), self._frame)
        if lost := [self.unreadable[index] for index in missing if index not in self.images]:
            raise InputError(f"The data has changed: {len(lost)} of the images are now unreadable: {some(lost)}.")

    def require_readable(self) -> None:
        count, tried = len(self.unreadable), int(self._tried.sum())
        if count > max(min(5, tried / 5), tried / 20):
            raise InputError(f"{count} of {tried} images are unreadable: {self._names(5)}. Mend or remove them.")

    def notes(self) -> list[str]:
        return [f"Skipped {len(self.unreadable)} unreadable: {self._names(20)}"] if self.unreadable else []

    def _names(self, most: int) -> str:
        return some([self.unreadable[index] for index in sorted(self.unreadable)], most)
