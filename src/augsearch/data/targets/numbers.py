"""One or more numbers for each image, in the user's units."""

from typing import Self

import numpy as np

from augsearch.data.frames import Size
from augsearch.data.missing import Missing, blank_where
from augsearch.data.targets.base import Targets
from augsearch.data.targets.strata import by_quantile
from augsearch.errors import InputError

_MOST_ROUNDING = 1e-4  # of a column's range


class Numbers(Targets):
    """`values` are float64 (N, K), with NaN where one is not known."""

    task = "regression"

    @classmethod
    def from_array(cls, numbers: np.ndarray, names: list[str] | None) -> Self:
        if numbers.ndim not in (1, 2) or numbers.dtype.kind not in "biuf":
            raise InputError(
                f"task=regression needs numbers shaped (N,) or (N, K), but these are {numbers.dtype} {numbers.shape}."
            )
        numbers = numbers.astype(np.float64).reshape(len(numbers), -1)
        if len(endless := np.argwhere(np.isinf(numbers))):
            raise InputError(f"The label of image {endless[0, 0]} is infinite. Mend it or remove the image.")
        count = numbers.shape[1]
        return cls(names or (["value"] if count == 1 else [f"value {column}" for column in range(count)]), numbers)

    def missing(self, setting: str | None) -> Missing:
        return blank_where(np.isnan(self.values).any(1).tolist())

    def strata(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        return by_quantile(self.values[rows, 0], units)

    def require_learnable(self, rows: np.ndarray) -> None:
        for name, column in zip(self.names, self.values[rows].T, strict=True):
            if column.min() == column.max():
                raise InputError(f"'{name}' is {column[0]:g} for every training image, so there is nothing to learn.")

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return np.full(len(self.names), len(rows))

    def at(self, rows: np.ndarray, size: Size) -> np.ndarray:
        """As float32, unless that blurs the differences, as it does those of timestamps."""
        with np.errstate(over="ignore"):
            rounded = self.values.astype(np.float32)
        faithful = (abs(rounded - self.values) <= _MOST_ROUNDING * np.ptp(self.values, axis=0)).all()
        return np.ascontiguousarray((rounded if faithful else self.values)[rows])
