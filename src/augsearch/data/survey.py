"""The signatures of a source's images, each made when it is first needed."""

import numpy as np

from augsearch.data import matching
from augsearch.data.decoded import Decoded
from augsearch.data.frames import Size
from augsearch.data.signatures import EXACT, Signatures, describe

SAMPLE = 256  # images that show how alike the set's pictures are
_BATCH = 4096


class Survey:
    """`size` and the sample depend on the source alone, so that no setting changes which images match."""

    def __init__(self, decoded: Decoded, labels: np.ndarray, size: Size, near_copies: bool) -> None:
        self._decoded, self._size, self._near_copies = decoded, size, near_copies
        self._signatures = Signatures.blank(len(labels))
        self._tried, self._readable = np.zeros(len(labels), bool), np.zeros(len(labels), bool)
        sample = np.sort(np.random.default_rng(0).permutation(len(labels))[:SAMPLE])
        self.sample = self._describe(sample)
        self._reference = matching.reference(self._signatures[self.sample], labels[self.sample])
        self._set_radii(self.sample)

    def _describe(self, indices: np.ndarray) -> np.ndarray:
        images = self._decoded.read(indices, self._size)
        readable = np.array(list(images), int)
        self._signatures[readable] = describe(list(images.values()))
        self._tried[indices], self._readable[readable] = True, True
        return readable

    def _set_radii(self, indices: np.ndarray) -> None:
        codes = self._signatures.codes[indices]
        self._signatures.radii[indices] = matching.radii(codes, self._reference, min(self._size))

    def add(self, indices: np.ndarray) -> np.ndarray:
        """Makes their signatures, and returns those that are readable."""
        new = np.unique(indices[~self._tried[indices]])
        for start in range(0, len(new), _BATCH):
            self._set_radii(self._describe(new[start : start + _BATCH]))
        return indices[self._readable[indices]]

    @property
    def signatures(self) -> Signatures:
        """Of every image of the source, blank where it was not added."""
        if self._near_copies:
            return self._signatures
        return Signatures(**vars(self._signatures) | {"radii": np.full_like(self._signatures.radii, EXACT)})

    def with_radii(self, indices: np.ndarray) -> Signatures:
        """Whatever data.near_copies says: turning it off must not hide what an earlier run saw."""
        return self._signatures[indices]
