"""Which of a source's images are copies of each other, and must not be in different splits."""

import numpy as np

from augsearch.data import clusters, matching
from augsearch.data.copy_names import by_name
from augsearch.data.seen import Seen
from augsearch.data.source import TEST, TRAIN, VAL, Source, some
from augsearch.data.survey import Survey

MOST_COMPARED = 15_000  # each with each; the time grows with the square
_SPLITS = {TRAIN: "training", VAL: "validation", TEST: "test"}


class Copies:
    def __init__(self, source: Source, survey: Survey, near_copies: bool) -> None:
        self._source, self._survey = source, survey
        alone = np.arange(len(source.ids))
        self._named = by_name(source) if near_copies else alone
        self._certain = self._named  # by name, or identical
        self._all = self._named  # and near-copies
        self._dropped: dict[int, dict[int, int]] = {TEST: {}, VAL: {}, TRAIN: {}}  # each with the image it copies
        self._seen: set[int] = set()

    def compare(self, indices: np.ndarray) -> None:
        """Finds the copies among these readable images."""
        signatures = self._survey.signatures
        self._certain = clusters.identical(self._certain, signatures, indices)
        self._all = clusters.joined(self._all, self._certain)
        self._all = clusters.similar(self._all, signatures, indices[:MOST_COMPARED])

    def compare_stored_bytes(self) -> None:
        """Finds the exact copies that need no decoding."""
        if identities := self._source.pixels.identities():
            self._certain = clusters.joined(self._certain, clusters.numbered(identities))
            self._all = clusters.joined(self._all, self._certain)

    def in_sample(self) -> bool:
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

    def advice(self) -> str:
        """To end an error about too few images with, if near-copies may be the cause."""
        alone = np.arange(len(self._all))
        found = (self._all != self._certain).any() or (self._named != alone).any() or any(self._dropped.values())
        return " Near-copies count as one; if they are different images, set data.near_copies=false." if found else ""

    def _pairs(self, pairs: dict[int, int], labelled: bool = False) -> str:
        source = self._source

        def name(index: int) -> str:
            return f"{source.ids[index]}" + (f" ('{source.classes[source.labels[index]]}')" if labelled else "")

        return some([f"{name(copy)} = {name(pairs[copy])}" for copy in sorted(pairs)], 3)

    def notes(self, used: np.ndarray) -> list[str]:
        notes = [
            f"Dropped {len(pairs)} {_SPLITS[part]} images that are copies of one in another split: {self._pairs(pairs)}"
            for part, pairs in self._dropped.items()
            if pairs
        ]
        if self._seen and TEST in self._source.parts:
            names = some([self._source.ids[index] for index in sorted(self._seen)])
            notes.append(f"Dropped {len(self._seen)} test images that the search saw, or related ones: {names}")
        elif self._seen:
            notes.append("The test set is drawn only from images that the search did not see.")

        firsts = used[clusters.numbered(self._all[used].tolist())]
        named = self._named[used] == self._named[firsts]
        identical = ~named & (self._certain[used] == self._certain[firsts])
        reasons = {
            "are named as copies of another": named,
            "are identical to another": identical,
            "look like a changed copy of another": ~named & ~identical,
        }
        every_pair = {copy: original for pairs in self._dropped.values() for copy, original in pairs.items()}
        for reason, chosen in reasons.items():
            rows = chosen & (used != firsts)
            if pairs := dict(zip(used[rows].tolist(), firsts[rows].tolist(), strict=True)):
                notes.append(f"Grouped {len(pairs)} images that {reason}: {self._pairs(pairs)}")
                every_pair |= pairs
        labels = self._source.labels
        if pairs := {copy: original for copy, original in every_pair.items() if labels[copy] != labels[original]}:
            notes.append(f"{len(pairs)} copies have another label than their original: {self._pairs(pairs, True)}")
        return notes
