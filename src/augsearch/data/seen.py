"""The images that a search trained or validated on, known by their content."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from augsearch.data import matching
from augsearch.data.signatures import Signatures
from augsearch.errors import InputError

_FORMAT = 1  # of the signatures: those made in another way cannot be compared


@dataclass(frozen=True, eq=False)
class Seen:
    signatures: Signatures

    @classmethod
    def of(cls, signatures: Signatures) -> "Seen":
        """Each image once, with its widest radius, in an order that the source's does not change."""
        widest_first = signatures[np.argsort(-signatures.radii, kind="stable")]
        return cls(widest_first[np.unique(widest_first.digests, return_index=True)[1]])

    def __len__(self) -> int:
        return len(self.signatures)

    def __or__(self, other: "Seen") -> "Seen":
        both = zip(vars(self.signatures).values(), vars(other.signatures).values(), strict=True)
        return Seen.of(Signatures(*(np.concatenate(pair) for pair in both)))

    def holds(self, images: Signatures) -> np.ndarray:
        """For each image, whether it or a near-copy was seen."""
        return matching.partners(images, self.signatures) >= 0

    def arrays(self) -> dict[str, np.ndarray]:
        return {"signature_format": np.array(_FORMAT), **vars(self.signatures)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Seen":
        blank = vars(Signatures.blank(np.size(arrays.get("digests", []))))
        found = {name: arrays[name] for name in blank if name in arrays}
        layouts = [{name: (a.dtype, a.shape) for name, a in fields.items()} for fields in (blank, found)]
        if layouts[0] != layouts[1] or not np.array_equal(arrays.get("signature_format", 0), _FORMAT):
            raise InputError("The run's record of the images that it saw is damaged, or from a newer augsearch.")
        return cls(Signatures(**found))
