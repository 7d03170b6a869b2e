"""The warp primitive in torch, and the geometry that masks, boxes and keypoints share with it."""

import math

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from augsearch.augment.device.constants import counting, normals
from augsearch.augment.plan import AMOUNT, BILINEAR, DRAW, FILL, REFLECT, WAVES, XX


def _cosines(positions: Tensor, side: int) -> Tensor:
    return torch.cos((positions[..., None] + 0.5) * ((counting(WAVES, positions.device) + 1) * math.pi / side))


def displacement(rows: Tensor, xs: Tensor, ys: Tensor, height: int, width: int) -> Tensor:
    """The elastic field (N, 2, ...) at output pixels; `xs` and `ys` broadcast against each other."""
    places = (rows[:, DRAW, None] + counting(2 * WAVES * WAVES, rows.device)).long()
    weights = (normals(rows.device)[places] * (rows[:, AMOUNT, None] / 2)).view(-1, 2, WAVES, WAVES)
    waves = _cosines(ys, height)[..., :, None] * _cosines(xs, width)[..., None, :]
    return torch.tensordot(weights, waves, dims=([2, 3], [-2, -1]))  # type: ignore[arg-type]


def sources(rows: Tensor, height: int, width: int, elastic: bool, reflect: bool) -> Tensor:
    """For every output pixel, the (x, y) that it is read from: (N, 2, H, W).

    `elastic` and `reflect` say whether any row needs that, which the host knows from the plan.
    """
    xs, ys = counting(width, rows.device), counting(height, rows.device)[:, None]
    size = _size(height, width, rows.device)
    # In the order of torchvision's grid, so that ties round the same way.
    along, down, offset = (rows[:, XX : XX + 6].view(-1, 2, 3, 1, 1) / (size[:, None] / 2)).unbind(2)
    grid = torch.addcmul(along * (xs - (width - 1) / 2), down, ys - (height - 1) / 2)
    points = torch.addcmul(size.new_full((), -0.5), grid.add_(offset).add_(1), size / 2)
    if elastic:
        points += displacement(rows, xs, ys, height, width)
    if reflect:
        folded = size - 0.5 - (torch.remainder(points + 0.5, 2 * size) - size).abs_()
        folded = torch.minimum(folded.clamp_(min=0), size - 1)
        points = torch.where((rows[:, FILL] == REFLECT).view(-1, 1, 1, 1), folded, points)
    return points


def _size(height: int, width: int, device: torch.device) -> Tensor:
    return (counting(2, device) * (height - width) + width).view(2, 1, 1)


def warp(images: Tensor, rows: Tensor, elastic: bool, reflect: bool) -> Tensor:
    height, width = images.shape[-2:]
    points = sources(rows, height, width, elastic, reflect)
    # Nearest is bilinear at whole pixels, so rows of both kinds share one call.
    points = torch.where(rows[:, BILINEAR].view(-1, 1, 1, 1) > 0, points, points.round())
    grid = points.add_(0.5).div_(_size(height, width, rows.device) / 2).sub_(1).permute(0, 2, 3, 1)
    fill = rows[:, FILL].view(-1, 1, 1, 1).clamp(min=0)
    return grid_sample(images - fill, grid, align_corners=False).add_(fill)
