"""Seeded, stratified, disjoint splits. The test set is drawn first, so no other size can change it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csgraph

from augsearch.config.schema.data import DataSettings
from augsearch.data.source import PART_NAMES, TEST, TRAIN, VAL, Source, some
from augsearch.errors import InputError

SMALL = 5000  # a set with fewer images is used whole
_MOST = {TRAIN: 4000, VAL: 2000, TEST: 5000}  # drawn from a larger one, unless the user asks for more


@dataclass
class Drawn:
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    final_train: np.ndarray


def _units(identities: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Images that must stay together (copies, and members of a group) get one number: their first index."""
    if groups is not None:
        nodes = len(identities)
        edges = coo_array((np.ones(nodes), (identities, nodes + groups)), shape=(2 * nodes, 2 * nodes))
        identities = csgraph.connected_components(edges, directed=False)[1][identities]
    _, first, inverse = np.unique(identities, return_index=True, return_inverse=True)
    return first[inverse]


class Splitter:
    def __init__(self, source: Source, usable: np.ndarray, identities: np.ndarray, settings: DataSettings) -> None:
        self._source, self._settings = source, settings
        self._units = _units(identities, source.groups)
        self._pools = {part: usable[source.parts[usable] == part] for part in (TRAIN, VAL, TEST)}
        self._small = len(source.labels) < SMALL

    def _ordered(self, pool: np.ndarray, part: int, spare: int = 0) -> np.ndarray:
        """The pool, shuffled so that every prefix is stratified, less `spare` units of each class."""
        labels, counts = self._source.labels[pool], np.bincount(self._source.labels[pool])
        # A unit counts as the rarest class in it.
        by_rarity = np.argsort(counts[labels], kind="stable")
        units, first = np.unique(self._units[pool[by_rarity]], return_index=True)
        classes = labels[by_rarity[first]]
        generator = np.random.default_rng([self._settings.split_seed, part])
        shuffled = np.lexsort((generator.random(len(units)), classes))
        sizes = np.bincount(classes)
        ranks = np.empty(len(units))
        ranks[shuffled] = np.arange(len(units)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        # Each class's first unit leads, so that even a short prefix has every class.
        places = np.where(ranks == 0, 0, (ranks + 0.5) / sizes[classes])
        unit_of = np.searchsorted(units, self._units[pool])
        kept = (ranks < sizes[classes] - spare)[unit_of]
        pool, unit_of = pool[kept], unit_of[kept]
        # And so do the first images of those units, ahead of their companions.
        companion = (places[unit_of] == 0) & (pool != units[unit_of])
        return pool[np.lexsort((unit_of, companion, places[unit_of]))]

    def _take(self, ordered: np.ndarray, asked: int | None, default: int, key: str) -> np.ndarray:
        classes = len(np.unique(self._source.labels[ordered]))
        if asked is None:  # a round figure, so whole units are taken
            units = self._units[ordered]
            return ordered[np.isin(units, units[: max(default, classes)])]
        if asked > len(ordered):
            raise InputError(
                f"{key}={asked}, but only {len(ordered)} images are left for it. Lower it or another split's size."
            )
        if asked < classes:
            raise InputError(f"{key}={asked} is too small for {classes} classes. Raise it.")
        return ordered[:asked]

    def _held_out(self, part: int, asked: int | None, default: int, spare: int) -> np.ndarray:
        key, own = f"data.{PART_NAMES[part]}_size", self._pools[part]
        if len(own):
            return self._take(self._ordered(own, part), asked, SMALL if self._small else _MOST[part], key)
        pool = self._pools[TRAIN]
        taken = self._take(self._ordered(pool, part, spare), asked, default, key)
        self._pools[TRAIN] = pool[~np.isin(self._units[pool], self._units[taken])]
        return taken

    def _check_classes(self, needed: int) -> None:
        pool, classes = self._pools[TRAIN], self._source.classes
        pairs = np.unique(self._source.labels[pool] * len(self._units) + self._units[pool])
        counts = np.bincount(pairs // len(self._units), minlength=len(classes))
        what = "different images" if self._source.groups is None else "groups"
        if short := [f"'{name}' ({n})" for name, n in zip(classes, counts, strict=True) if 0 < n < needed]:
            raise InputError(
                f"Too small to split: class {some(short)}. Each needs at least {needed} {what}. "
                "Add images, or remove or merge the class."
            )
        if np.count_nonzero(counts) < 2:
            found = some([name for name, count in zip(classes, counts, strict=True) if count]) or "none"
            raise InputError(f"The training images need at least two classes. Found: {found}. Add another.")

    def draw(self, final_size: int | None) -> Drawn:
        settings, pools = self._settings, self._pools
        carved = [part for part in (VAL, TEST) if not len(pools[part])]
        self._check_classes(1 + len(carved))
        test = self._held_out(TEST, settings.test_size, min(len(pools[TRAIN]) // 5, _MOST[TEST]), len(carved))

        left = len(pools[TRAIN])
        spare = left - max(settings.train_size or 0, final_size or 0)
        default = spare if settings.train_size else min(spare, left // (4 if TEST in carved else 5))
        default = max(default, left // 10)  # beyond that, it is the training size that is too large
        val = self._held_out(VAL, settings.val_size, default if self._small else min(default, _MOST[VAL]), 1)

        ordered = self._ordered(pools[TRAIN], TRAIN)
        train = self._take(ordered, settings.train_size, SMALL if self._small else _MOST[TRAIN], "data.train_size")
        final = self._take(ordered, final_size, 0, "verdict.train_size") if final_size else train
        if min(len(val), len(test)) < 2:
            raise InputError("Too small to split: fewer than two images are left to validate or test. Add some.")
        return Drawn(*(np.sort(indices) for indices in (train, val, test, final)))
