"""Runs a plan on the back end that suits the batch, with the user's own functions in between."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.backends.numba import apply as numba_backend
from augsearch.augment.backends.torch import apply as torch_backend
from augsearch.augment.backends.triton import apply as triton_backend
from augsearch.augment.plan import AMOUNT, BILINEAR, FILL, FUNCTION, KIND, REFLECT, only_warps
from augsearch.errors import InputError
from augsearch.policy.ops import Op
from augsearch.policy.primitives import Kind


def run_plan(images: Tensor, plan: np.ndarray, functions: Sequence[Op] = ()) -> None:
    """Change a contiguous batch (N, C, H, W) of levels from 0 to 255, uint8 or float32, in place."""
    if functions:
        for slot in range(plan.shape[1]):
            rows = plan[:, slot : slot + 1].copy()
            for index in np.flatnonzero(rows[:, 0, KIND] == Kind.CUSTOM):
                row = rows[index, 0]
                images[index] = call_custom(functions[int(row[FUNCTION])], images[index], float(row[AMOUNT]))
                row[KIND] = Kind.NOTHING
            run_plan(images, rows)
    elif images.is_cpu and images.dtype == torch.uint8:
        numba_backend.apply(images.numpy(), plan)
    elif images.is_cuda and images.dtype == torch.uint8 and triton_backend.works(images.device):
        with torch.cuda.device(images.device):
            triton_backend.apply(images, plan)
    else:
        torch_backend.apply(images, plan)


def move_masks(masks: Tensor, plan: np.ndarray, fill: int) -> None:
    """Move contiguous uint8 masks (N, H, W) or (N, K, H, W) in place, as `run_plan` moves their images.

    Each pixel takes the nearest label. Beyond the border that is `fill`, or the reflection where the image's border
    is reflected.
    """
    if masks.dtype != torch.uint8 or masks.ndim not in (3, 4) or not masks.is_contiguous():
        raise InputError(f"Masks must be contiguous uint8 (N, H, W), not {masks.dtype} {tuple(masks.shape)}.")
    if len(masks) != len(plan):
        raise InputError(f"A plan for {len(plan)} images needs as many masks, not {len(masks)}.")
    if fill not in range(256):
        raise InputError(f"The fill of uint8 masks must be a whole number from 0 to 255, not {fill!r}.")
    warps = only_warps(plan)
    warps[:, :, BILINEAR] = 0
    warps[:, :, FILL] = np.where(warps[:, :, FILL] == REFLECT, REFLECT, fill)
    run_plan(masks if masks.ndim == 4 else masks[:, None], warps)


def call_custom(op: Op, image: Tensor, magnitude: float) -> Tensor:
    """A user's function always gets uint8 on the CPU, wherever the batch lives."""
    assert op.function is not None
    levels = (image.round() if image.is_floating_point() else image).byte().cpu()
    result = op.function(levels, magnitude) if op.gets_magnitude else op.function(levels)
    if not isinstance(result, Tensor) or result.dtype != torch.uint8 or result.shape != image.shape:
        got = f"{result.dtype} {tuple(result.shape)}" if isinstance(result, Tensor) else type(result).__name__
        raise InputError(f"'{op.name}' must return a uint8 tensor of shape {tuple(image.shape)}, not {got}.")
    return result.clone()  # it may be a view of the image that it is about to replace
