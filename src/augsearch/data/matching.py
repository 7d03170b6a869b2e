"""Which signatures are near-copies: those much closer to each other than to the set's other pictures.

Whether two match depends on those two alone, so no split's size can change the answer.
"""

from collections.abc import Iterator

import numpy as np

from augsearch.data.signatures import EXACT, LENGTH, PART_STARTS, Signatures

# An image's radius, by its distance to other pictures of the set. A handwritten 1 has close neighbours, and a photo
# has none. `scripts/benchmark copies` measures what a change to these does.
_SPACINGS, _RADII = (0.0, 0.4, 0.75), (0.0, 0.03, 0.15)
_NEIGHBOUR = 3  # the spacing is the distance to this one, counted from 0, since the nearest may be a copy
_ALIKE = 0.05  # pictures of the sample that are closer than this count once
_CROWD = 12  # look-alikes in the sample
_LEAST_SIDE = 8
_TINY_RADIUS = 0.002  # smaller images come close by chance, so little more than rounding is allowed for

_HUES_AGREE = 0.7  # the cosine of 45 degrees
_MOST_EVEN_DISTANCE = 0.075  # the even part is a quarter of a code, so it may take half of the widest radius
_TILE = 1024
_UNIT = 2 * LENGTH**2  # the squared difference of two unrelated codes


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between all codes of `a` and of `b`, mirrored as fits best: 0 for equal ones, about 1 for unrelated ones."""
    a, b = a.astype(np.float32), b.astype(np.float32)
    parts = zip(np.split(a, PART_STARTS, axis=1), np.split(b, PART_STARTS, axis=1), strict=True)
    even, across, down, both = (ours @ theirs.T for ours, theirs in parts)
    products = even + np.maximum(across + np.abs(down + both), np.abs(down - both) - across)
    return ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * products) / _UNIT


def reference(sample: Signatures, labels: np.ndarray) -> np.ndarray:
    """The codes of a sample's different pictures."""
    textured = sample.codes.any(1)
    codes, labels = sample.codes[textured], labels[textured]
    alike = _distances(codes, codes) < _ALIKE
    # Many look-alikes with different labels are different things before a fixed camera, so they all count.
    crowded = (alike.sum(1) >= _CROWD) & (alike & (labels[:, None] != labels)).any(1)
    return codes[crowded | ~np.tril(alike, -1).any(1)]


def radii(codes: np.ndarray, pictures: np.ndarray, side: int) -> np.ndarray:
    """For images whose shorter side is `side`, in a set whose `reference` is `pictures`."""
    result = np.full(len(codes), _TINY_RADIUS)
    if len(pictures) and side >= _LEAST_SIDE:
        rank = min(_NEIGHBOUR, len(pictures) - 1)
        spacings = np.partition(_distances(codes, pictures), rank, axis=1)[:, rank]
        result = np.interp(spacings, _SPACINGS, _RADII)
    return np.where(codes.any(1), result, EXACT)


def _even_factors(signatures: Signatures) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices whose product holds the squared differences of the codes' even parts."""
    even = signatures.codes[:, : PART_STARTS[0]].astype(np.float32)
    squares = (even * even).sum(1, keepdims=True)
    ones = np.ones_like(squares)
    return np.hstack([even, squares, ones]), np.hstack([-2 * even, ones, squares])


def _matches(a: Signatures, b: Signatures) -> np.ndarray:
    near = _distances(a.codes, b.codes) <= np.minimum(a.radii[:, None], b.radii)
    # One shape in two colours is two pictures.
    agreement = a.hues.astype(np.float32) @ b.hues.astype(np.float32).T
    coloured = np.outer(a.hues.any(1), b.hues.any(1))
    return near & ~(coloured & (agreement < _HUES_AGREE * LENGTH**2))


def pairs(a: Signatures, b: Signatures | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows of `a` and of `b` (or of `a` again) that match. A tile at a time, since a crowd has millions of pairs."""
    within, b = b is None, a if b is None else b
    left, right = _even_factors(a)[0], _even_factors(b)[1]
    limits = np.ceil(_UNIT * np.minimum(a.radii, _MOST_EVEN_DISTANCE))[:, None]
    for top in range(0, len(a), _TILE):
        for start in range(top if within else 0, len(b), _TILE):
            # No mirror changes the even part, so one small product rules out nearly every pair.
            possible = left[top : top + _TILE] @ right[start : start + _TILE].T <= limits[top : top + _TILE]
            if within and start == top:
                possible = np.triu(possible, 1)
            rows, columns = np.flatnonzero(possible.any(1)), np.flatnonzero(possible.any(0))
            found = np.nonzero(possible[rows][:, columns] & _matches(a[top + rows], b[start + columns]))
            if len(found[0]):
                yield top + rows[found[0]], start + columns[found[1]]


def partners(a: Signatures, b: Signatures) -> np.ndarray:
    """For each of `a`, a row of `b` that is identical or a near-copy, or else -1."""
    result = np.full(len(a), -1)
    digests, distinct = np.unique(b.digests, return_index=True)
    identical = np.isin(a.digests, digests)
    result[identical] = distinct[np.searchsorted(digests, a.digests[identical])]
    others = np.flatnonzero(~identical)
    for rows, columns in pairs(a[others], b[distinct]):
        result[others[rows]] = distinct[columns]
    return result
