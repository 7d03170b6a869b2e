"""The one mapping from 16-bit or float values to the 256 levels that a search sees."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    low: float  # the value that becomes black
    high: float  # the value that becomes white
    floats: bool  # whether it was fitted on floats, rather than on whole numbers
