"""The paper's space, which the wide one extends.

A policy is spelt by `choices`, an array (slots, 3): for each slot the index of an option, of a probability
and of a magnitude. In a continuous space the last two are fractional.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from augsearch.config.schema.search import SpaceSettings
from augsearch.errors import InputError
from augsearch.policy.ops import PAPER_FUNCTIONS, Op, custom_ops
from augsearch.policy.policy import Policy, Step
from augsearch.policy.shorten import shortened
from augsearch.spaces.rules import Rules

OPTION, PROBABILITY, MAGNITUDE = range(3)


@dataclass(frozen=True)
class Slot:
    name: str  # slots of one name share their output layer in a recurrent controller
    sizes: tuple[int, int, int]  # 1 where there is nothing to choose


class Space:
    candidates: Sequence[str] = PAPER_FUNCTIONS
    shortens = False  # whether its policies may end as one list of steps, rather than keep their form

    def __init__(self, settings: SpaceSettings, shape: tuple[int, int, int]) -> None:
        self.settings, self.rules = settings, Rules(settings)
        own = sorted({*custom_ops(), *settings.functions})  # so that the order of registering changes nothing
        self.functions = self._usable([*self.candidates, *own], shape)
        if not self.functions:
            raise InputError("space.exclude and space.fixed leave no function to search.")
        sizes = len(self.functions), settings.probability_bins, settings.magnitude_bins
        self.operations = settings.sub_policies * settings.operations  # they are the last slots
        self.slots = [*self._leading_slots(shape), *[Slot("operation", sizes)] * self.operations]
        self.sizes = np.array([slot.sizes for slot in self.slots])

    def _usable(self, names: Sequence[str], shape: tuple[int, int, int]) -> list[Op]:
        return self.rules.searchable(names)

    def _leading_slots(self, shape: tuple[int, int, int]) -> list[Slot]:
        return []

    def _fractions(self, choices: np.ndarray) -> np.ndarray:
        return choices / np.maximum(self.sizes - 1, 1)

    def _step(self, op: Op, probability: float, strength: float) -> Step:
        return Step(op.name, round(probability, 4), self.rules.magnitude(op, strength))

    def policy(self, choices: np.ndarray) -> Policy:
        options, fractions = choices[-self.operations :, OPTION], self._fractions(choices)[-self.operations :]
        steps = [
            self._step(self.functions[int(option)], probability, strength)
            for option, (_, probability, strength) in zip(options, fractions.tolist(), strict=True)
        ]
        length = self.settings.operations
        return Policy(
            tuple((*steps[at : at + length], *self.rules.after) for at in range(0, len(steps), length)),
            self.rules.fixed,
            interpolation=self.settings.interpolation or "nearest",
            fill=self.settings.fill or 0,
        )

    def shortened(self, policies: Sequence[Policy]) -> Policy:
        """Their mean, as one short list of steps."""
        return shortened(policies, self.rules.fixed, self.rules.after)

    def within_bins(self, choices: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """In a continuous space, a bin stands for a uniform density around it. Otherwise, for itself."""
        if not self.settings.continuous:
            return choices.astype(np.float64)
        spread = (self.sizes > 2) & (np.arange(3) != OPTION)
        values = choices + spread * generator.uniform(-0.5, 0.5, choices.shape)
        return (self.sizes - 1 - np.abs(self.sizes - 1 - np.abs(values))).round(4)  # folded in at the ends

    def features(self, choices: np.ndarray) -> np.ndarray:
        """What a surrogate sees of policies (n, slots, 3): each function's expected dose, and sums of those."""
        fractions = self._fractions(choices)[:, -self.operations :]
        options = choices[:, -self.operations :, OPTION].astype(int)
        graded = np.array([op.levels is not None for op in self.functions])[options]
        doses = fractions[..., PROBABILITY] * np.where(graded, fractions[..., MAGNITUDE], 1)
        each = np.einsum("no,nof->nf", doses, np.eye(len(self.functions))[options]) / self.settings.sub_policies
        warps = np.array([op.moves_pixels for op in self.functions])
        return np.column_stack([2 * each, each.sum(1), each @ warps, each @ ~warps])

    def shares(self, choices: np.ndarray) -> dict[str, float]:
        """How often each function is chosen, among policies (n, slots, 3)."""
        options = choices[:, -self.operations :, OPTION].astype(int)
        counts = np.bincount(options.ravel(), minlength=len(self.functions)) / options.size
        return {op.name: float(share) for op, share in zip(self.functions, counts, strict=True)}

    def prior(self) -> np.ndarray:
        """Logits (slots, 3, largest size) that a warm start begins from."""
        return np.zeros((*self.sizes.shape, self.sizes.max()))

    def starts(self) -> np.ndarray:
        """Choices (n, slots, 3) that a warm start tries first."""
        return np.empty((0, *self.sizes.shape))

    def gentle(self) -> np.ndarray:
        """Choices (n, slots, 3) that a real model always gets to try."""
        return np.empty((0, *self.sizes.shape))

    def stronger(self, choices: np.ndarray, factor: float) -> np.ndarray:
        """The same policy with its magnitudes raised, as longer training wants."""
        raised = choices.copy()
        raised[:, MAGNITUDE] = np.minimum(choices[:, MAGNITUDE] * factor, self.sizes[:, MAGNITUDE] - 1)
        return raised if self.settings.continuous else raised.round()
