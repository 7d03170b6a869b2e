"""Warps that copy each value as it is, whatever its type."""

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.backends.torch import apply as torch_backend
from augsearch.augment.backends.torch.constants import counting
from augsearch.augment.plan import BILINEAR, FILL, KIND


def copy_pixels(batch: Tensor, plan: np.ndarray, fill: Tensor) -> Tensor:
    """A new batch (N, C, H, W), after a plan of warps and erased boxes. Warps take the nearest pixel."""
    if not plan[:, :, KIND].any():
        return batch.clone()
    count, channels, height, width = batch.shape
    plan = plan.copy()
    plan[:, :, BILINEAR] = 0
    plan[:, :, FILL] = np.minimum(plan[:, :, FILL], 0)  # a reflected border stays so
    # The plan moves an image of each pixel's own row and column, counted from 1 so that 0 means the fill.
    places = torch.empty((count, 2, height, width), dtype=torch.float32, device=batch.device)
    places[:, 0] = counting(height, batch.device)[:, None] + 1
    places[:, 1] = counting(width, batch.device) + 1
    torch_backend.apply(places, plan, clip=False)
    ys, xs = (places.long() - 1).flatten(2).split(1, dim=1)
    sources = (ys * width + xs).clamp_(min=0).expand(-1, channels, -1)
    copied = batch.flatten(2).gather(2, sources)
    return torch.where(ys >= 0, copied, fill).view(batch.shape)
