"""One step of a policy."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

from augsearch.errors import InputError
from augsearch.policy.ops import Op, find_op
from augsearch.policy.primitives import Primitive

RANGE_STEPS = 31  # a range is drawn from this many evenly spaced magnitudes, as in TrivialAugment
PAPER_LEVELS = 10


def number(what: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= value <= high:  # type: ignore[operator]
        raise InputError(f"{what} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Step:
    """One function, applied with some probability at one magnitude or within a (low, high) range."""

    function: str
    probability: float = 1.0
    magnitude: float | tuple[float, float] | None = None

    def __post_init__(self) -> None:
        op, magnitude = self.op, self.magnitude
        what = f"The magnitude of {op.name}"
        if op.levels is None:
            if magnitude is not None:
                raise InputError(f"{op.name} takes no magnitude, but got {magnitude!r}.")
        elif isinstance(magnitude, tuple | list) and len(magnitude) == 2:
            low, high = sorted(number(what, end, *op.limits) for end in magnitude)
            magnitude = (low, high) if low < high else low
        else:
            magnitude = number(what, magnitude, *op.limits)
        probability = number(f"The probability of {op.name}", self.probability, 0, 1)
        object.__setattr__(self, "magnitude", magnitude)
        object.__setattr__(self, "probability", probability)

    @classmethod
    def from_paper(cls, entry: Any) -> Step:
        """From the paper's notation: (function, probability, level 0-9)."""
        if not isinstance(entry, tuple | list) or len(entry) != 3:
            raise InputError(f"An operation must be (function, probability, level), not {entry!r}.")
        name, probability, level = entry
        op = find_op(name)
        if op.levels is None:
            return cls(name, probability)
        strength = number(f"The level of {name}", level, 0, PAPER_LEVELS - 1) / (PAPER_LEVELS - 1)
        return cls(name, probability, op.magnitude(strength))

    @property
    def op(self) -> Op:
        return find_op(self.function)

    @property
    def idle(self) -> bool:
        """Whether it never changes an image. Solarize at its weakest still inverts white."""
        op = self.op
        weakest = op.levels and self.magnitude == op.levels[0] and op.name != "Solarize" and not op.function
        return bool(weakest or not self.probability)

    def magnitudes(self) -> list[float]:
        """The equally likely magnitudes, before the sign; 1 stands in where the function takes none."""
        if isinstance(self.magnitude, tuple):
            low, high = self.magnitude
            return [low + (high - low) * i / (RANGE_STEPS - 1) for i in range(RANGE_STEPS)]
        return [1.0 if self.magnitude is None else self.magnitude]

    def outcomes(self) -> list[Primitive]:
        """Everything this step can do to an image, all equally likely."""
        op = self.op
        return [op.meaning(sign * magnitude) for magnitude in self.magnitudes() for sign in op.signs]

    def __str__(self) -> str:
        ends = self.magnitude if isinstance(self.magnitude, tuple) else (self.magnitude,)
        amounts = [self.op.unit.format(end) for end in ends if end is not None]
        amount = f"up to {amounts[1]}" if len(ends) == 2 and ends[0] == 0 else " to ".join(amounts)
        often = "always" if self.probability == 1 else f"{self.probability:.0%} of the time"
        return f"{self.op.words.format(amount)} ({often})"
