"""Carries out a plan with the Triton kernels. The rarer primitives go to the torch back end."""

import functools
import warnings

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.backends.torch import apply as torch_backend
from augsearch.augment.backends.torch.constants import normals, upload
from augsearch.augment.plan import COLUMNS, KIND
from augsearch.policy.primitives import Kind

_LEFT_TO_TORCH = [Kind.HUE, Kind.BLUR, Kind.GREY_BOX, Kind.NOISE_BOX, Kind.SOLARIZE_ADD]
_LEFT_TO_TORCH += [Kind.LOW_RESOLUTION, Kind.CHANNEL_GAIN, Kind.CHANNEL_OFFSET]


def apply(images: Tensor, plan: np.ndarray) -> None:
    """Change a contiguous uint8 batch (N, C, H, W) in place."""
    from augsearch.augment.backends.triton import kernels  # only torch's builds for Linux with a GPU bring Triton

    count, channels, height, width = images.shape
    kinds = plan[:, :, KIND]
    if not kinds.any():
        return
    rows, pitch, planes = upload(plan, images.device), plan.shape[1] * COLUMNS, count * channels
    source, target, tables = images, torch.empty_like(images), images.new_empty((planes, 256))
    others = np.isin(kinds, _LEFT_TO_TORCH)
    for slot in np.flatnonzero(kinds.any(0)).tolist():
        here, blocks = rows[:, slot], -(-height * width // kernels.BLOCK)
        kernels.tabulate[(planes,)](source, here, tables, pitch, channels, height * width)
        kernels.apply_slot[planes, blocks](source, target, here, tables, normals(rows.device), pitch, *images.shape[1:])
        source, target = target, source
        if others[:, slot].any():
            torch_backend.apply(source, plan[:, slot, None] * others[:, slot, None, None])
    if source is not images:
        images.copy_(source)


@functools.cache
def works(where: torch.device) -> bool:
    """Triton needs a C compiler and Python's headers at run time, and a recent enough GPU."""
    try:
        with torch.cuda.device(where):
            apply(torch.zeros((1, 1, 1, 1), dtype=torch.uint8, device=where), np.ones((1, 1, COLUMNS), np.float32))
    except Exception as error:
        warnings.warn(f"Augmenting with torch's slower kernels, since Triton fails here: {error}", stacklevel=2)
        return False
    return True
