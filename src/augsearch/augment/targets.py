"""Masks, boxes and keypoints, moved by the warps of one image's plan."""

import numpy as np
import torch
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms.v2.functional import clamp_bounding_boxes, convert_bounding_box_format

from augsearch.augment.backends.torch.constants import counting
from augsearch.augment.backends.torch.warps import displacement, warp
from augsearch.augment.plan import AMOUNT, BILINEAR, FILL, KIND, XX
from augsearch.errors import InputError
from augsearch.policy.primitives import Kind

_XYXY = tv_tensors.BoundingBoxFormat.XYXY


def _warps(rows: np.ndarray) -> np.ndarray:
    return rows[rows[:, KIND] == Kind.WARP]


def move_mask(mask: Tensor, rows: np.ndarray, fill: float) -> Tensor:
    """Always the nearest pixel. Where the image's border is reflected, so is the mask's."""
    height, width = mask.shape[-2:]
    # The warps move an image of each pixel's own position, counted from 1 so that 0 means outside.
    places = torch.stack(torch.meshgrid(*(counting(n, mask.device) + 1 for n in (height, width)), indexing="ij"))[None]
    for row in _warps(rows)[:, None]:
        row[:, BILINEAR], row[:, FILL] = 0, np.minimum(row[:, FILL], 0)
        places = warp(places, torch.from_numpy(row).to(mask.device), row)
    ys, xs = places[0].long() - 1
    return torch.where(ys >= 0, mask[..., ys, xs], mask.new_full((), fill))


def move_points(points: Tensor, rows: np.ndarray, height: int, width: int) -> Tensor:
    """Where the content at pixel positions (..., 2) ends up. A plan says the opposite, so it is inverted."""
    centre = torch.tensor([width - 1, height - 1]) / 2
    for row in map(torch.from_numpy, _warps(rows)):
        matrix = row[XX : XX + 6].view(2, 3)
        inverse, aim = matrix[:, :2].inverse().T, points - centre - matrix[:, 2]
        points = aim @ inverse + centre
        # The field is known at the output, which is what is sought: step towards it until it settles.
        for _ in range(24 if row[AMOUNT] > 0 else 0):
            bent = displacement(row[None], points[..., 0], points[..., 1], height, width)[0].movedim(0, -1)
            points = points.lerp((aim - bent) @ inverse + centre, 0.6)
    return points


def _like(values: Tensor, original: Tensor) -> Tensor:
    return (values if original.is_floating_point() else values.round()).to(original.device, original.dtype)


def move_keypoints(keypoints: tv_tensors.KeyPoints, rows: np.ndarray) -> Tensor:
    """Points that leave the image keep their place outside it, so that the caller can tell."""
    moved = move_points(keypoints.as_subclass(Tensor).float().cpu(), rows, *keypoints.canvas_size)
    return tv_tensors.wrap(_like(moved, keypoints), like=keypoints)


def move_boxes(boxes: tv_tensors.BoundingBoxes, rows: np.ndarray) -> Tensor:
    """The upright box around each moved outline, cut to the image as the boxes' `clamping_mode` says."""
    if tv_tensors.is_rotated_bounding_format(boxes.format):
        raise InputError("Rotated boxes cannot follow shears and bends. Pass their corners as KeyPoints.")
    corners = convert_bounding_box_format(boxes.as_subclass(Tensor).float().cpu(), boxes.format, _XYXY)
    # Bends curve the edges, so a grid of points is moved. Boxes count from pixel edges, points from centres.
    fractions = torch.cartesian_prod(*[torch.linspace(0, 1, 9)] * 2)
    points = torch.lerp(corners[:, None, :2], corners[:, None, 2:], fractions)
    points = move_points(points - 0.5, rows, *boxes.canvas_size) + 0.5
    corners = torch.cat([points.amin(1), points.amax(1)], dim=1)
    corners = clamp_bounding_boxes(corners, _XYXY, boxes.canvas_size, boxes.clamping_mode)
    return tv_tensors.wrap(_like(convert_bounding_box_format(corners, _XYXY, boxes.format), boxes), like=boxes)
