"""Carries out a plan with torch: slot by slot, all the images that need one primitive together."""

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.device.constants import upload
from augsearch.augment.device.tones import TONES
from augsearch.augment.device.warps import warp
from augsearch.augment.plan import AMOUNT, FILL, KIND, REFLECT
from augsearch.policy.primitives import Kind

# On uint8 these round to the nearest level. The others round down, as torchvision's do.
_ROUNDED = {Kind.WARP, Kind.HUE, Kind.BLUR, Kind.NOISE}


def apply(images: Tensor, plan: np.ndarray) -> None:
    """Change a batch (N, C, H, W) of levels from 0 to 255, uint8 or float32, in place."""
    # The host sorts the work, so the device is never asked which images need what.
    owners, slots = np.nonzero(plan[:, :, KIND])
    groups = (slots * len(Kind) + plan[owners, slots, KIND]).astype(np.int16)
    order = np.argsort(groups, kind="stable")
    rows = plan[owners[order], slots[order]]
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    if not len(rows):
        return
    members = upload(owners[order], images.device).split(counts.tolist())
    uploaded = upload(rows, images.device).split(counts.tolist())
    with torch.autocast(images.device.type, enabled=False):
        for start, count, indices, parameters in zip(starts, counts, members, uploaded, strict=True):
            known = rows[start : start + count]
            kind, batch = int(known[0, KIND]), images.index_select(0, indices)
            if kind == Kind.WARP:
                batch = warp(batch, parameters, known[:, AMOUNT].any(), (known[:, FILL] == REFLECT).any())
            else:
                batch = TONES[kind](batch, parameters)
            if batch.is_floating_point():
                batch = (batch.round_() if kind in _ROUNDED and images.dtype == torch.uint8 else batch)
                batch = batch.clamp_(0, 255)
            images.index_copy_(0, indices, batch.to(images.dtype))
