"""Plans applied to images that are not uint8, with no more loss than their steps need."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.backends.torch import apply as torch_backend
from augsearch.augment.batch import run_plan
from augsearch.augment.nearest import copy_pixels
from augsearch.augment.plan import AMOUNT, BILINEAR, FILL, KIND, X0, XX, XY, Y0, YX, YY
from augsearch.augment.ranges import Range
from augsearch.policy.ops import Op
from augsearch.policy.primitives import Kind

# Torch has few kernels for the wider unsigned types.
WORKING_TYPES = {torch.uint16: torch.int32, torch.uint32: torch.int64, torch.uint64: torch.int64}


def augment_deep(batch: Tensor, plan: np.ndarray, functions: Sequence[Op], value_range: Range) -> Tensor:
    """A new batch (N, C, H, W). Only an image whose colours change is clipped to the range, as in the search."""
    dtype = batch.dtype
    batch = batch.to(WORKING_TYPES.get(dtype, dtype))
    black, white = value_range
    gain = 255 / (white - black)
    levels = (batch.float() - black).mul_(gain).contiguous()

    def from_levels(levels: Tensor) -> Tensor:
        levels = levels.double() if dtype == torch.float64 else levels
        return _rounded((levels / gain).add_(black), dtype).to(batch.dtype)

    darkest, brightest = map(float, torch.aminmax(levels))
    within_range = darkest >= 0 and brightest <= 255
    # Floats that were made from 8-bit images, as most are, take the quicker kernels that the search used.
    if batch.is_cpu and batch.is_floating_point() and within_range and brightest >= 1:
        whole = levels.round()
        if whole.dist(levels, torch.inf) < 1e-3:
            whole = whole.to(torch.uint8)
            run_plan(whole, plan, functions)
            return from_levels(whole)

    def resample(chosen: slice | list[int]) -> Tensor:
        unclipped = levels[chosen]
        torch_backend.apply(unclipped, plan[chosen], clip=False)
        return from_levels(unclipped)

    def recolour(chosen: slice | list[int]) -> Tensor:
        clipped = levels[chosen] if within_range else levels[chosen].nan_to_num_(0).clamp_(0, 255)
        run_plan(clipped, plan[chosen], functions)
        return from_levels(clipped)

    def copy(chosen: slice | list[int]) -> Tensor:
        fill = from_levels(levels.new_full((), float(plan[chosen, :, FILL].max())))
        return copy_pixels(batch[chosen], plan[chosen], fill)

    recoloured = _changes_colours(plan[:, :, KIND]).any(1)
    # With nothing to clip, floats need no separate pass for the images that keep their colours.
    if recoloured.all() or (recoloured.any() and within_range and dtype == torch.float32):
        return recolour(slice(None)).to(dtype)
    resampled = _blends_pixels(plan, *batch.shape[-2:]).any(1) & ~recoloured
    result = torch.empty_like(batch)
    for method, members in ((recolour, recoloured), (resample, resampled), (copy, ~recoloured & ~resampled)):
        if members.all():
            return method(slice(None)).to(dtype)
        if members.any():
            indices = np.flatnonzero(members).tolist()
            result[indices] = method(indices)
    return result.to(dtype)


def _changes_colours(kinds: np.ndarray) -> np.ndarray:
    return (kinds != Kind.NOTHING.value) & (kinds != Kind.WARP.value) & (kinds != Kind.ERASE.value)


def _blends_pixels(plan: np.ndarray, height: int, width: int) -> np.ndarray:
    """Which rows are warps that read between pixels. Flips and shifts do not, whatever the interpolation."""
    bilinear = (plan[:, :, KIND] == Kind.WARP.value) & (plan[:, :, BILINEAR] > 0)
    if not bilinear.any():
        return bilinear
    centre = np.array([width - 1, height - 1]) / 2
    matrices = plan[:, :, [[XX, XY], [YX, YY]]]
    first_pixel = plan[:, :, [X0, Y0]] + centre - matrices @ centre
    between = (matrices % 1).any((2, 3)) | (first_pixel % 1).any(2) | (plan[:, :, AMOUNT] > 0)
    return bilinear & between


def _rounded(values: Tensor, dtype: torch.dtype) -> Tensor:
    """The nearest values that the type can hold."""
    if dtype.is_floating_point:
        return values
    if dtype == torch.bool:
        return values.round_()
    limits = torch.iinfo(dtype)
    return values.round_().clamp_(float(limits.min), float(limits.max))
