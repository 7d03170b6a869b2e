"""Warps that copy each value as it is, whatever its type."""

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.batch import run_plan
from augsearch.augment.plan import BILINEAR, FILL


def copy_pixels(batch: Tensor, plan: np.ndarray, fill: Tensor) -> Tensor:
    """A new batch (N, C, H, W), after a plan of warps and erased boxes. Warps take the nearest pixel."""
    count, channels, height, width = batch.shape
    plan = plan.copy()
    plan[:, :, BILINEAR] = 0
    plan[:, :, FILL] = np.minimum(plan[:, :, FILL], 0)  # a reflected border stays so
    # The plan moves an image of each pixel's own number, counted from 1 so that 0 means the fill.
    # Its four bytes are the channels, since uint8 has the quickest kernels.
    numbers = torch.arange(1, height * width + 1, dtype=torch.int32, device=batch.device)
    planes = numbers.view(torch.uint8).view(height, width, 4).permute(2, 0, 1).repeat(count, 1, 1, 1)
    run_plan(planes, plan)
    sources = torch.stack(planes.unbind(1), dim=-1).view(torch.int32).view(count, 1, -1).long()
    padded = torch.cat([fill.expand(count, channels, 1), batch.flatten(2)], dim=2)
    return padded.gather(2, sources.expand(-1, channels, -1)).view(batch.shape)
