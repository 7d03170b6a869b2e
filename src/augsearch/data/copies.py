"""Which of a source's images are copies of each other, and must not be in different splits."""

import numpy as np

from augsearch.data import clusters, copy_notes, matching
from augsearch.data.copy_names import by_name
from augsearch.data.seen import Seen
from augsearch.data.source import TEST, TRAIN, VAL, Source
from augsearch.data.survey import Survey


class Copies:
    def __init__(self, source: Source, survey: Survey, near_copies: bool) -> None:
        self._source, self._survey, self._near_copies = source, survey, near_copies
        alone = np.arange(len(source.ids))
        self._named = by_name(source) if near_copies else alone
        self._certain = self._named  # named alike, or identical
        self._all = self._named  # those, or near-copies
        self._dropped: dict[int, copy_notes.Pairs] = {TEST: {}, VAL: {}, TRAIN: {}}
        self._seen: set[int] = set()

    def compare(self, indices: np.ndarray) -> None:
        """Finds the copies among these readable images."""
        signatures = self._survey.signatures
        self._certain = clusters.identical(self._certain, signatures, indices)
        self._all = clusters.joined(self._all, self._certain)
        self._all = clusters.similar(self._all, signatures, indices)

    def compare_stored_bytes(self) -> None:
        """Finds the exact copies that need no decoding."""
        if identities := self._source.pixels.identities():
            self._certain = clusters.joined(self._certain, clusters.numbered(identities))
            self._all = clusters.joined(self._all, self._certain)

    def in_sample(self) -> bool:
        """Whether copies are so common that a small sample holds some."""
        sample = self._survey.signatures[self._survey.sample]
        return next(matching.pairs(sample), None) is not None

    def units(self) -> np.ndarray:
        """Clusters of images that stay together: copies, and the members of a group."""
        if self._source.groups is None:
            return self._all
        groups = clusters.numbered(self._source.groups.tolist())
        units = clusters.joined(groups, self._all)
        # A few look-alikes must not chain many groups into one. `apart` still keeps them out of two splits.
        return np.where(clusters.oversized(units), clusters.joined(groups, self._certain), units)

    def without_own_copies(self, usable: np.ndarray) -> np.ndarray:
        """Across the user's own splits, training keeps its copy; then the test set does."""
        parts = self._source.parts
        kept = usable[parts[usable] == TRAIN]
        for part in (TEST, VAL):
            own = usable[parts[usable] == part]
            keepers = np.full(len(parts), -1)
            keepers[self._all[kept]] = kept
            kept = np.concatenate([kept, self._drop(part, own, keepers[self._all[own]])])
        return np.sort(kept)

    def _drop(self, part: int, indices: np.ndarray, originals: np.ndarray) -> np.ndarray:
        copied = originals >= 0
        self._dropped[part].update(zip(indices[copied].tolist(), originals[copied].tolist(), strict=True))
        return indices[~copied]

    def originals(self, indices: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each image, one of `others` that it or a file of its name matches, or else -1."""
        signatures = self._survey.signatures
        rows = matching.partners(signatures[indices], signatures[others])
        found = np.full(len(self._named), -1)
        found[self._named[others]] = others
        found[self._named[indices[rows >= 0]]] = others[rows[rows >= 0]]
        return found[self._named[indices]]

    def apart(self, part: int, indices: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Those that are readable, and no copy of an image that is held out."""
        indices = self._survey.add(indices)
        return self._drop(part, indices, self.originals(indices, self._survey.add(held_out)))

    def unseen(self, indices: np.ndarray, units: np.ndarray, seen: Seen) -> np.ndarray:
        """Those of whose unit no image was seen. `indices` holds whole units."""
        indices = self._survey.add(indices)
        known = np.isin(units[indices], units[indices[seen.holds(self._survey.with_radii(indices))]])
        self._seen.update(indices[known].tolist())
        return indices[~known]

    def dropped(self) -> list[int]:
        """The images that were left out as copies, or as seen."""
        return [*self._seen, *(index for own in self._dropped.values() for index in own)]

    def advice(self) -> str:
        """To end a message about too few images with, if near-copies may be the cause."""
        alone = np.arange(len(self._all))
        found = (self._all != self._certain).any() or (self._named != alone).any() or any(self._dropped.values())
        if not (found and self._near_copies):
            return ""
        return " Near-copies count as one; if they are different images, set data.near_copies=false."

    def notes(self, used: np.ndarray) -> list[str]:
        firsts = used[clusters.numbered(self._all[used].tolist())]
        named = self._named[used] == self._named[firsts]
        certain = self._certain[used] == self._certain[firsts]
        reasons = {"named as copies": named, "identical": certain & ~named, "near-copies by content": ~certain}
        grouped = {}
        for reason, chosen in reasons.items():
            rows = chosen & (used != firsts)
            grouped[reason] = dict(zip(used[rows].tolist(), firsts[rows].tolist(), strict=True))
        seen = copy_notes.about_seen(self._source, sorted(self._seen))
        notes = copy_notes.about_copies(self._source, self._dropped, grouped) + seen
        if sum(map(len, self._dropped.values())) > len(used) / 4 and self.advice():
            notes.append(f"Many images were dropped.{self.advice()}")
        return notes
