"""Seeded, stratified, disjoint splits. The test set is drawn first, so no other size can change it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.copies import Copies
from augsearch.data.seen import Seen
from augsearch.data.source import PART_NAMES, TEST, TRAIN, VAL, Source
from augsearch.errors import InputError

SMALL = 5000  # a set with fewer images is used whole
_MOST = {TRAIN: 4000, VAL: 2000, TEST: 5000}  # drawn from a larger one, unless the user asks for more

_Filter = Callable[[np.ndarray], np.ndarray]


@dataclass
class Drawn:
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    final_train: np.ndarray

    @property
    def searched(self) -> np.ndarray:
        return np.unique(np.concatenate([self.train, self.val, self.final_train]))

    @property
    def everything(self) -> np.ndarray:
        return np.union1d(self.searched, self.test)


def most_drawn(count: int, settings: DataSettings, final_size: int | None) -> int:
    """About as many as all the splits of `count` images can hold."""
    train = max(settings.train_size or _MOST[TRAIN], final_size or 0)
    return min(count, train + (settings.val_size or _MOST[VAL]) + (settings.test_size or _MOST[TEST]))


def _filtered(ordered: np.ndarray, prefix: _Filter, allowed: _Filter) -> np.ndarray:
    """`ordered` with only allowed images in its prefix. Checking decodes, so little more than that is checked."""
    checked, ahead = np.empty(0, int), 0
    while len(np.setdiff1d(wanted := prefix(ordered), checked)):
        new = np.setdiff1d(np.union1d(wanted, ordered[: len(wanted) + ahead]), checked)
        refused = np.setdiff1d(new, allowed(new))
        ordered = ordered[~np.isin(ordered, refused)]
        checked = np.union1d(checked, new)
        ahead = 2 * ahead + 1  # few turns, even if nearly all are refused
    return ordered


class Splitter:
    """A class here is any of the strata that the targets give."""

    def __init__(self, source: Source, usable: np.ndarray, copies: Copies, settings: DataSettings) -> None:
        self._source, self._copies, self._settings = source, copies, settings
        self._units = copies.units()
        self._pools = {part: usable[source.parts[usable] == part] for part in (TRAIN, VAL, TEST)}
        self._strata = np.zeros(len(source.ids), int)
        for pool in self._pools.values():
            self._strata[pool] = source.targets.strata(pool, self._units[pool])
        self._small = len(source.ids) < SMALL
        self._held_out = np.empty(0, int)

    def _ordered(self, pool: np.ndarray, part: int, spare: int = 0) -> np.ndarray:
        """The pool, shuffled so that every prefix is stratified, less `spare` units of each class."""
        labels, counts = self._strata[pool], np.bincount(self._strata[pool])
        # A unit counts as the rarest class in it.
        by_rarity = np.argsort(counts[labels], kind="stable")
        units, first = np.unique(self._units[pool[by_rarity]], return_index=True)
        classes = labels[by_rarity[first]]
        generator = np.random.default_rng([self._settings.split_seed, part])
        # A unit that would fill a held-out split alone comes last.
        huge = np.bincount(self._units[pool])[units] > max(50, len(pool) // 5)
        shuffled = np.lexsort((generator.random(len(units)), huge, classes))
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

    def _check_size(self, ordered: np.ndarray, asked: int | None, key: str) -> None:
        classes = self._source.targets.fewest(ordered)
        if asked and asked > len(ordered):
            raise InputError(
                f"{key}={asked}, but only {len(ordered)} images are left for it. Lower it or another split's size."
            )
        if asked and asked < classes:
            raise InputError(f"{key}={asked} is too small for {classes} classes. Raise it.")

    def _prefix(self, ordered: np.ndarray, asked: int | None, default: int, round_down: bool = False) -> np.ndarray:
        if asked:
            return ordered[:asked]
        # A default is a round figure, so whole units are taken.
        units, classes = self._units[ordered], len(np.unique(self._strata[ordered]))
        taken = np.setdiff1d(units[:default], units[default:]) if round_down else units[:default]
        return ordered[np.isin(units, np.union1d(taken, units[: max(classes, 2)]))]

    def _with_companions(self, indices: np.ndarray, pool: np.ndarray) -> np.ndarray:
        return pool[np.isin(self._units[pool], self._units[indices])]

    def _hold_out(
        self,
        part: int,
        asked: int | None,
        default: int,
        spare: int,
        *,
        seen: Seen | None = None,
        round_down: bool = False,
    ) -> np.ndarray:
        """From the user's own split, or else from the training images, leaving `spare` units of each class."""
        carved = not len(self._pools[part])
        origin = TRAIN if carved else part
        pool = self._pools[origin]
        if not carved:
            default, spare = SMALL if self._small else _MOST[part], 0
        ordered = self._ordered(pool, part, spare)
        self._check_size(ordered, asked, f"data.{PART_NAMES[part]}_size")

        def prefix(indices: np.ndarray) -> np.ndarray:
            return self._prefix(indices, asked, default, round_down and carved)

        if seen is not None:
            ordered = self._unseen(ordered, pool, prefix, seen)
        taken = prefix(_filtered(ordered, prefix, lambda new: self._copies.apart(part, new, self._held_out)))
        if seen is not None:
            _require_unseen(len(taken), asked if carved else None)
        # The rest of a unit that was cut short counts too, or its copies could be trained on.
        whole = self._with_companions(taken, pool)
        self._held_out = np.union1d(self._held_out, whole)
        self._pools[origin] = np.setdiff1d(pool, whole)
        return taken

    def _unseen(self, ordered: np.ndarray, pool: np.ndarray, prefix: _Filter, seen: Seen) -> np.ndarray:
        """The same order, so that the run's own test set comes out again where nothing has changed."""

        def allowed(new: np.ndarray) -> np.ndarray:
            return self._copies.unseen(self._with_companions(new, pool), self._units, seen)

        unseen = _filtered(ordered, prefix, allowed)
        # A class with seen images has those to train on, so what it held in reserve may be tested too.
        labels = self._strata
        reserve = np.setdiff1d(pool, ordered)
        reserve = reserve[np.isin(labels[reserve], labels[np.setdiff1d(ordered, unseen)])]
        return _filtered(np.concatenate([unseen, reserve]), prefix, allowed) if len(reserve) else unseen

    def _training(self, final_size: int | None) -> tuple[np.ndarray, np.ndarray]:
        asked, default = self._settings.train_size, SMALL if self._small else _MOST[TRAIN]
        ordered = self._ordered(self._pools[TRAIN], TRAIN)
        self._check_size(ordered, asked, "data.train_size")
        self._check_size(ordered, final_size, "verdict.train_size")

        def both(indices: np.ndarray) -> np.ndarray:
            return np.union1d(self._prefix(indices, asked, default), indices[: final_size or 0])

        ordered = _filtered(ordered, both, lambda new: self._copies.apart(TRAIN, new, self._held_out))
        train = self._prefix(ordered, asked, default)
        return train, ordered[:final_size] if final_size else train

    def _check_targets(self, needed: int) -> None:
        pool, targets = self._pools[TRAIN], self._source.targets
        what = "different images" if self._source.groups is None else "groups"
        if shortage := targets.shortage(pool, self._units[pool], needed, what):
            raise InputError(f"Too small to split: {shortage}{self._copies.advice()}")
        targets.require_learnable(pool)

    def draw(self, final_size: int | None, seen: Seen | None) -> Drawn:
        settings, pools = self._settings, self._pools
        carved = [part for part in (VAL, TEST) if not len(pools[part])]
        self._check_targets(1 + len(carved))
        default = min(len(pools[TRAIN]) // 5, _MOST[TEST])
        test = self._hold_out(TEST, settings.test_size, default, len(carved), seen=seen)

        left = len(pools[TRAIN])
        spare = left - max(settings.train_size or 0, final_size or 0)
        default = spare if settings.train_size else min(spare, left // (4 if TEST in carved else 5))
        default = max(default, left // 10)  # beyond that, it is the training size that is too large
        default = default if self._small else min(default, _MOST[VAL])
        # Rounded down where training has a size, which must still be left for it.
        val = self._hold_out(VAL, settings.val_size, default, 1, round_down=spare < left)

        train, final = self._training(final_size)
        if min(len(train), len(val), len(test)) < 2:
            raise InputError(
                "Too small to split: fewer than two different images are left to train, validate or test. "
                f"Add some.{self._copies.advice()}"
            )
        return Drawn(*(np.sort(indices) for indices in (train, val, test, final)))


def _require_unseen(count: int, asked: int | None) -> None:
    why = "The search trained or validated on the others, or on their copies or groups."
    if count < 2:
        raise InputError(f"Fewer than two images are left to test on. {why} Add new images.")
    if asked and count < asked:
        raise InputError(f"data.test_size={asked}, but only {count} images are left for it. {why} Lower it.")
