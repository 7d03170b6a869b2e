"""The whole pipeline: an always-on stage, the border and interpolation, and richer sub-policies."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augsearch.policy.ops import WIDE_FUNCTIONS, Op
from augsearch.policy.policy import INTERPOLATIONS, Policy, Step
from augsearch.spaces.space import MAGNITUDE, OPTION, PROBABILITY, Slot, Space
from augsearch.spaces.starts import GENTLE, STARTS, Start

# These are off, or on with the probability that makes all their outcomes equally likely.
_SWITCHES = {"HorizontalFlip": 0.5, "VerticalFlip": 0.5, "QuarterTurn": 0.75}
# These get a magnitude, where 0 is off, and one of the probabilities below.
_GRADED = (
    *("Shift", "Rotate", "Zoom", "Stretch", "Shear", "Elastic", "Cutout"),
    *("ResizedCrop", "LowResolution", "ChannelGain", "ChannelOffset"),
)
_SELF_DRAWN = ("Shift", "ResizedCrop", "EraseNoise", "ChannelGain", "ChannelOffset")  # within their magnitude
_CHANCES = (0.25, 0.5, 0.75, 1.0)
_FILLS = ("reflect", 0, 128)

_DISPLACING = ("Shift", "Rotate", "Zoom", "Stretch", "Shear", "Elastic", "ResizedCrop")
_SELDOM_NEEDED = ("ResizedCrop", "LowResolution", "ChannelGain", "ChannelOffset")


class FeatureWeights(NamedTuple):
    """They make one length scale suit all of the surrogate's features. `scripts/benchmark surrogate` fits them."""

    graded: float = 0.89  # of an always-on function's dose, where a flip has 1
    power: float = 0.73  # of that dose
    displacement: float = 1.81  # of all the always-on warps together
    border: float = 0.3
    sub_policies: float = 0.59


class WideSpace(Space):
    candidates = WIDE_FUNCTIONS
    shortens = True
    weights = FeatureWeights()

    def _usable(self, names: Sequence[str], shape: tuple[int, int, int]) -> list[Op]:
        channels, height, width = shape
        return [
            op
            for op in self.rules.searchable(names)
            if (channels == 3 or not op.needs_rgb) and (height == width or op.name != "QuarterTurn")
        ]

    def _leading_slots(self, shape: tuple[int, int, int]) -> list[Slot]:
        settings = self.settings
        self._always = self._usable([*_SWITCHES, *_GRADED], shape)
        self._interpolations = (settings.interpolation,) if settings.interpolation else INTERPOLATIONS[::-1]
        self._fills = _FILLS if settings.fill is None else (settings.fill,)
        graded = 1, len(_CHANCES), settings.magnitude_bins
        return [
            *(Slot(op.name, (2, 1, 1) if op.name in _SWITCHES else graded) for op in self._always),
            Slot("interpolation", (len(self._interpolations), 1, 1)),
            Slot("fill", (len(self._fills), 1, 1)),
        ]

    def _step(self, op: Op, probability: float, strength: float) -> Step:
        """Each image draws its magnitude, from the weakest up to the one chosen."""
        step = super()._step(op, probability, strength)
        if op.levels is None or op.name in _SELF_DRAWN:
            return step
        return dataclasses.replace(step, magnitude=(op.levels[0], step.magnitude))  # type: ignore[arg-type]

    def _always_on(self, choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability and strength of each always-on function, for choices (..., slots, 3)."""
        fractions = self._fractions(choices)[..., : len(self._always), :]
        switches = np.array([_SWITCHES.get(op.name, 0) for op in self._always])
        chances = np.interp(fractions[..., PROBABILITY], [0, 1], [_CHANCES[0], _CHANCES[-1]])
        strengths = np.where(switches > 0, fractions[..., OPTION], fractions[..., MAGNITUDE])
        return np.where(switches > 0, switches, chances), strengths

    def policy(self, choices: np.ndarray) -> Policy:
        stage = zip(self._always, *(values.tolist() for values in self._always_on(choices)), strict=True)
        interpolation, fill = choices[len(self._always) :, OPTION][:2].astype(int)
        return Policy(
            super().policy(choices).sub_policies,
            (*self.rules.fixed, *(self._step(op, chance, strength) for op, chance, strength in stage if strength)),
            interpolation=self._interpolations[interpolation],
            fill=self._fills[fill],
            merge_warps=True,
        )

    def features(self, choices: np.ndarray) -> np.ndarray:
        chances, strengths = self._always_on(choices)
        switches = np.array([op.name in _SWITCHES for op in self._always], bool)
        interpolation, fill = choices[:, len(self._always) :, OPTION].T[:2].astype(int)
        # A displacement's size goes with the root of how often it happens, and displacements add in squares.
        doses = np.where(switches, strengths, strengths * np.sqrt(chances))
        moves = np.array([op.name in _DISPLACING for op in self._always], bool)
        overall = np.linalg.norm(doses[:, moves], axis=1)
        border = np.column_stack([interpolation, np.eye(len(self._fills))[fill]])
        weights = self.weights
        each = np.where(switches, 1, weights.graded) * doses**weights.power
        of_sub_policies = weights.sub_policies * super().features(choices)
        return np.column_stack([each, weights.displacement * overall, weights.border * border, of_sub_policies])

    def shares(self, choices: np.ndarray) -> dict[str, float]:
        used = (self._always_on(choices)[1] > 0).mean(0)
        always = {f"{op.name} (always on)": float(share) for op, share in zip(self._always, used, strict=True)}
        return super().shares(choices) | always

    def prior(self) -> np.ndarray:
        """Mild settings, since ten strong steps at once ruin any image."""
        logits = super().prior()
        ramps = np.arange(logits.shape[2]) / np.maximum(self.sizes - 1, 1)[..., None]
        always, operations = slice(len(self._always)), slice(-self.operations, None)
        logits[always, MAGNITUDE] = -3.5 * ramps[always, MAGNITUDE]
        logits[always, OPTION, 1] = -0.5
        for slot, op in enumerate(self._always):
            logits[slot, MAGNITUDE, 0] += {"Shift": -1, **dict.fromkeys(_SELDOM_NEEDED, 1.7)}.get(op.name, 0.7)
        logits[operations, PROBABILITY:] = -2 * ramps[operations, PROBABILITY:]
        return logits

    def starts(self) -> np.ndarray:
        return self._spelt(STARTS)

    def gentle(self) -> np.ndarray:
        return self._spelt(GENTLE)

    def _spelt(self, wanted: Sequence[Start]) -> np.ndarray:
        """Their choices, without the repeats that the user's rules or the images' shape leave."""
        starts, names = np.zeros((len(wanted), *self.sizes.shape)), [op.name for op in self.functions]
        for choices, (strengths, functions, probability, strength) in zip(starts, wanted, strict=True):
            leading, operations = choices[: -self.operations], choices[-self.operations :]
            for row, slot in zip(leading, self.slots, strict=False):
                column = MAGNITUDE if slot.name in _GRADED else OPTION
                row[column] = round(strengths.get(slot.name, 0) * (slot.sizes[column] - 1))
                row[PROBABILITY] = slot.sizes[PROBABILITY] - 1
            # Idle operations name varied functions too, so that a learner does not copy one to all.
            operations[:, OPTION] = np.arange(self.operations) % len(names)
            for row, name in zip(operations, (name for name in functions if name in names), strict=False):
                row[:] = np.round((self.sizes[-1] - 1) * (0, probability, strength))
                row[OPTION] = names.index(name)
        return starts[np.sort(np.unique(starts, axis=0, return_index=True)[1])]
