"""The one mapping from 16-bit or float values to the 256 levels that a search sees."""

import math
from dataclasses import dataclass

from augsearch.errors import InputError


@dataclass(frozen=True)
class Scale:
    low: float  # the value that becomes black
    high: float  # the value that becomes white
    floats: bool  # whether it was fitted on floats, rather than on whole numbers

    def __post_init__(self) -> None:
        ends = self.low, self.high
        if not all(isinstance(end, int | float) and math.isfinite(end) for end in ends) or ends[0] >= ends[1]:
            raise InputError(f"A scale needs two numbers, low below high, not {ends[0]!r} and {ends[1]!r}.")
