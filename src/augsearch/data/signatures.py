"""A short description of each image that re-encoding, resizing, brightness and contrast barely change."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from augsearch.data import no_data

LENGTH = 127  # of every code, so that it fits int8 and sums over it are exact in float32
EXACT = -1.0  # the radius of an image that only identical ones match

# The lowest frequencies of the cosine transform, which even a thumbnail keeps, without the mean.
_BAND = 12
_FREQUENCIES = sorted(
    ((down, across) for down in range(_BAND) for across in range(_BAND) if 0 < down**2 + across**2 < _BAND**2),
    key=lambda pair: (pair[0] % 2, pair[1] % 2),
)
_DOWN, _ACROSS = np.array(_FREQUENCIES).T
# A mirror only negates the odd frequencies. A code's four parts: even both ways, odd across, odd down, odd both.
PART_STARTS = np.searchsorted(_DOWN % 2 * 2 + _ACROSS % 2, [1, 2, 3])

_LEAST_TINT = 0.02  # of an image's range; a weaker tint has no reliable hue


@dataclass(frozen=True)
class Signatures:
    codes: np.ndarray  # int8 (N, frequencies); zeros for a flat image
    hues: np.ndarray  # int8 (N, 3); zeros for a grey image
    digests: np.ndarray  # uint64 (N,); equal for identical images
    radii: np.ndarray  # float32 (N,); the distance up to which another image is a near-copy

    @classmethod
    def blank(cls, count: int) -> "Signatures":
        codes, hues = np.zeros((count, len(_FREQUENCIES)), np.int8), np.zeros((count, 3), np.int8)
        return cls(codes, hues, np.zeros(count, np.uint64), np.full(count, EXACT, np.float32))

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, rows: np.ndarray | slice) -> "Signatures":
        return Signatures(*(values[rows] for values in vars(self).values()))

    def __setitem__(self, rows: np.ndarray, other: "Signatures") -> None:
        for name, values in vars(self).items():
            values[rows] = getattr(other, name)


def digest(image: np.ndarray) -> bytes:
    return hashlib.sha1(np.ascontiguousarray(image).data, usedforsecurity=False).digest()


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.rint(LENGTH * vectors / np.where(lengths > 0, lengths, 1))


def _cosines(side: int) -> np.ndarray:
    frequencies = np.arange(_BAND)[:, None]
    waves = np.cos(np.pi * frequencies * (np.arange(side) + 0.5) / side)
    waves[0] *= 0.5**0.5
    waves[side:] = 0  # too few pixels to hold them
    return waves.astype(np.float32)


def _grey(images: np.ndarray) -> np.ndarray:
    """Luma where there are three channels, since lossy formats keep that best."""
    if images.shape[1] != 3:
        return images.sum(1, dtype=np.float32)
    red, green, blue = images.astype(np.float32).swapaxes(0, 1)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def _codes(images: np.ndarray) -> np.ndarray:
    grey = _grey(images)
    grey -= grey.min((1, 2), keepdims=True)
    spectra = _cosines(grey.shape[1]) @ grey @ _cosines(grey.shape[2]).T
    # Photos of one kind share their few strong, low frequencies. The weights and the root let the others count.
    weighted = spectra[:, _DOWN, _ACROSS] * np.hypot(_DOWN, _ACROSS)
    return _unit_length(np.sign(weighted) * np.sqrt(np.abs(weighted)))


def _hues(images: np.ndarray) -> np.ndarray:
    means = images.mean((2, 3), dtype=np.float32)
    thirds = means[:, np.arange(3) * images.shape[1] // 3].astype(float)
    tints = thirds - thirds.mean(1, keepdims=True)
    ranges = images.max((1, 2, 3)).astype(float) - images.min((1, 2, 3))
    tints[np.linalg.norm(tints, axis=1) <= _LEAST_TINT * ranges] = 0
    return _unit_length(tints)


def _digests(images: np.ndarray, codes: np.ndarray) -> list[int]:
    """Equal for a grey image however it was stored, and for one plain colour at any size."""
    digests = []
    for image, code in zip(images, codes, strict=True):
        plain = not code.any() and (image == image[:, :1, :1]).all()
        pixels = image[:, :1, :1] if plain else image
        grey = len(pixels) == 1 or (pixels == pixels[0]).all()
        digests.append(int.from_bytes(digest(pixels[:1] if grey else pixels)[:8]))
    return digests


def _measured(image: np.ndarray) -> np.ndarray:
    """With its mean in place of no-data values, which would outweigh the picture and make all such images alike."""
    if image.dtype == np.uint8 or not (fills := no_data.values_in([image], most=4096)):
        return image
    valid = ~np.isin(image, fills)
    return np.where(valid, image, image[valid].mean() if valid.any() else np.float32(0))


def describe(images: Sequence[np.ndarray]) -> Signatures:
    """Of images (C, H, W) of one size. Their radii depend on the set, and are left EXACT."""
    signatures = Signatures.blank(len(images))
    kinds: dict[tuple[int, np.dtype], list[int]] = {}
    for row, image in enumerate(images):
        kinds.setdefault((len(image), image.dtype), []).append(row)
    for rows in kinds.values():
        for start in range(0, len(rows), 128):
            chunk = rows[start : start + 128]
            stack = np.stack([_measured(images[row]) for row in chunk])
            codes = _codes(stack)
            signatures.codes[chunk] = codes
            signatures.hues[chunk] = _hues(stack)
            signatures.digests[chunk] = _digests(stack, codes)
    return signatures
