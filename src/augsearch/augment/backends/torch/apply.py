"""Carries out a plan with torch: slot by slot, all the images that need one primitive together."""

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.backends.torch.constants import upload
from augsearch.augment.backends.torch.tones import TONES
from augsearch.augment.backends.torch.warps import warp
from augsearch.augment.plan import BILINEAR, FILL, KIND
from augsearch.policy.primitives import Kind

# On uint8 these round to the nearest level. The others round down, as torchvision's do.
_ROUNDED = {Kind.WARP, Kind.HUE, Kind.BLUR, Kind.NOISE, Kind.NOISE_BOX}
_ROUNDED |= {Kind.LOW_RESOLUTION, Kind.CHANNEL_GAIN, Kind.CHANNEL_OFFSET}


def apply(images: Tensor, plan: np.ndarray, clip: bool = True) -> None:
    """Change a batch (N, C, H, W) of levels from 0 to 255, uint8 or float32, in place.

    Without `clip`, floats may lie beyond those levels, which suits warps and erased boxes alone.
    """
    # The host sorts the work, so the device is never asked which images need what.
    slots, owners = np.nonzero(plan[:, :, KIND].T)
    if not len(owners):
        return
    rows = plan[owners, slots]
    variants = np.where(rows[:, KIND] == Kind.WARP, 2 * (rows[:, FILL] + 1) + rows[:, BILINEAR], 0)
    groups = (slots * len(Kind) + rows[:, KIND].astype(int)) * 1024 + variants.astype(int)
    order = np.argsort(groups, kind="stable")
    rows, ends = rows[order], np.append(np.flatnonzero(np.diff(groups[order])) + 1, len(order))
    counts = np.diff(ends, prepend=0).tolist()
    members, uploaded = (upload(array, images.device).split(counts) for array in (owners[order], rows))
    with torch.autocast(images.device.type, enabled=False):
        for end, indices, parameters in zip(ends, members, uploaded, strict=True):
            known = rows[end - len(indices) : end]
            kind, whole = int(known[0, KIND]), len(indices) == len(images)
            batch = images if whole else images.index_select(0, indices)
            batch = warp(batch, parameters, known) if kind == Kind.WARP else TONES[kind](batch, parameters)
            copied_pixels = kind == Kind.WARP and not known[0, BILINEAR]
            if clip and batch.is_floating_point() and not copied_pixels:
                if kind in _ROUNDED and images.dtype == torch.uint8:
                    batch.round_()
                batch.clamp_(0, 255)
            if whole:
                images.copy_(batch)
            else:
                images.index_copy_(0, indices, batch.to(images.dtype))
