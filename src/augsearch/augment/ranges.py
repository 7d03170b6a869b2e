"""Which values stand for black and white in an image that is not uint8."""

import math

import torch
from torch import Tensor

from augsearch.augment.conventions import fits_0_to_1, pil_white
from augsearch.errors import InputError
from augsearch.policy.scale import Scale

Range = tuple[float, float]
_UNIT: Range = (0, 1)
_NORMALISED = 8  # Normalize leaves values within this many standard deviations
_SETTLE = "PolicyTransform(..., value_range=(black, white))"


class RangeFinder:
    """Takes the range that the user states, or else the policy's scale, or else that of the image's type."""

    def __init__(self, scale: Scale | None, stated: Range | None) -> None:
        if stated is not None and not _is_range(stated):
            raise InputError(f"value_range must be two numbers, black below white, not {stated!r}.")
        self._scale = scale
        self._stated = None if stated is None else (float(stated[0]), float(stated[1]))
        self._last: Range | None = None  # settles a blank image, which looks the same in any units

    def find(self, batch: Tensor, from_pil: bool) -> Range:
        floats, scale = batch.is_floating_point(), self._scale
        if batch.dtype == torch.bool:
            return _UNIT
        if self._stated:
            return _checked_unit(batch) if floats and self._stated == _UNIT else self._stated
        if scale and scale.floats == floats:
            self._last = self._by_scale(batch, (scale.low, scale.high))
            return self._last
        if batch.dtype == torch.uint16:
            return 0, 65535
        if from_pil and (white := pil_white(batch)):
            return 0, white
        if floats:
            return _checked_unit(batch)
        raise InputError(f"Cannot tell black and white in this {batch.dtype} image. Use uint8, or {_SETTLE}.")

    def _by_scale(self, batch: Tensor, own: Range) -> Range:
        black, white = own
        values = batch.float()
        low, high = _ends(values)
        if not math.isfinite(high - low) or (own == _UNIT and max(-low, high) > _NORMALISED):
            values = _with_data(values, own)
            if not len(values):
                return self._last or own
            low, high = _ends(values)
        if own == _UNIT:
            return _checked_unit(values)
        # How much of the scale 0 to 1 covers. The less, the blanker small values would be in the data's units.
        share = (min(white, 1) - max(black, 0)) / (white - black)
        if batch.is_floating_point() and share < 1 / 4 and max(-low, high) <= _NORMALISED:
            if fits_0_to_1(values):  # as ToTensor leaves it
                return _UNIT if share < 1 / 32 and values.frac().any() else self._as_before(own)
            if low < -0.5 <= black or high < black:
                raise _outside(own, low, high)
            if low < -0.5 and share < 1 / 32 and self._last != own:  # signed data is seldom this blank at first
                raise _outside(own, low, high)
        if _far_outside(values, low, high, own):
            raise _outside(own, low, high)
        return own

    def _as_before(self, own: Range) -> Range:
        if self._last is None:
            raise InputError(
                f"This image could be in 0 to 1, or in the policy's scale of {own[0]:g} to {own[1]:g}. "
                f"Say which with {_SETTLE}."
            )
        return self._last


def _outside(own: Range, low: float, high: float) -> InputError:
    return InputError(
        f"The policy's scale is {own[0]:g} to {own[1]:g}, but this image spans {low:.3g} to {high:.3g}. "
        f"Apply the policy before Normalize, or use {_SETTLE}."
    )


def _with_data(values: Tensor, own: Range) -> Tensor:
    """Without NaN, nor a no-data value such as -9999 that lies beyond both Normalize's values and 8-bit levels."""
    values = values[values.isfinite()]
    extreme = (values < own[0] - _NORMALISED) | (values > own[1] + 255)
    return values[~extreme] if len(values[extreme].unique()) == 1 else values


def _is_range(ends: Range) -> bool:
    try:
        black, white = ends
        return bool(-math.inf < black < white < math.inf)
    except (TypeError, ValueError):
        return False


def _ends(values: Tensor) -> Range:
    low, high = torch.aminmax(values)
    return low.item(), high.item()


def _checked_unit(batch: Tensor) -> Range:
    low, high = _ends(batch)
    if 0 <= low <= high <= 1 or fits_0_to_1(batch):
        return _UNIT
    raise InputError(
        f"A float image must lie within 0 to 1, but this one spans {low:.3g} to {high:.3g}. "
        f"Apply the policy before Normalize, or state other units with {_SETTLE}."
    )


def _far_outside(values: Tensor, low: float, high: float, own: Range) -> bool:
    """Whether the image is in other units. Hot pixels are few, and a no-data value is only one value."""
    black, white = own
    floor, ceiling = black - (white - black), white + (white - black)
    if floor <= low and high <= ceiling:
        return False
    far = values[(values < floor) | (values > ceiling)]
    varied = far[far != far.median()]
    return len(varied) > 0.05 * values.numel()
