"""The warp primitive in torch, and the geometry that masks, boxes and keypoints share with it."""

import functools
import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from augsearch.augment.backends.torch.constants import counting, normals, upload
from augsearch.augment.plan import AMOUNT, BILINEAR, DRAW, FILL, REFLECT, WAVES, XX


def displacement(rows: Tensor, xs: Tensor, ys: Tensor, height: int, width: int) -> Tensor:
    """The elastic field (N, 2, ...) at output pixels; `xs` and `ys` broadcast against each other."""

    def cosines(positions: Tensor, side: int) -> Tensor:
        return torch.cos((positions[..., None] + 0.5) * ((counting(WAVES, rows.device) + 1) * math.pi / side))

    places = (rows[:, DRAW, None] + counting(2 * WAVES * WAVES, rows.device)).long()
    weights = (normals(rows.device)[places] * (rows[:, AMOUNT, None] / 2)).view(-1, 2, WAVES, WAVES)
    waves = cosines(ys, height)[..., :, None] * cosines(xs, width)[..., None, :]
    return torch.tensordot(weights, waves, dims=([2, 3], [-2, -1]))


@functools.lru_cache(maxsize=64)
def _frame(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    half = upload(np.array([width, height], np.float32).reshape(2, 1, 1) / 2, device)
    return counting(width, device) - (width - 1) / 2, counting(height, device)[:, None] - (height - 1) / 2, half


def warp(images: Tensor, rows: Tensor, known: np.ndarray) -> Tensor:
    """`known` is the host's copy of `rows`, which all have one interpolation and one fill."""
    height, width = images.shape[-2:]
    xs, ys, half = _frame(height, width, rows.device)
    # In the order of torchvision's grid, so that ties round the same way.
    along, down, offset = (rows[:, XX : XX + 6].view(-1, 2, 3, 1, 1) / half[:, None]).unbind(2)
    grid = torch.addcmul(along * xs, down, ys).add_(offset)
    if known[:, AMOUNT].any():
        pixels = counting(width, rows.device), counting(height, rows.device)[:, None]
        grid.addcdiv_(displacement(rows, *pixels, height, width), half)
    mode, fill = "bilinear" if known[0, BILINEAR] else "nearest", float(known[0, FILL])
    border = "reflection" if fill == REFLECT else "zeros"
    source = images - fill if fill > 0 else images.float()
    result = grid_sample(source, grid.permute(0, 2, 3, 1), mode, border, align_corners=False)
    return result.add_(fill) if fill > 0 else result
