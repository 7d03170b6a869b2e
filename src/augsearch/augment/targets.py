"""Masks, boxes and keypoints, moved by the warps of a plan."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms.v2.functional import clamp_bounding_boxes, convert_bounding_box_format

from augsearch.augment.backends.numba.layout import from_low_bytes, low_bytes
from augsearch.augment.backends.torch.warps import displacement
from augsearch.augment.batch import move_masks
from augsearch.augment.deep import WORKING_TYPES
from augsearch.augment.images import as_tensor
from augsearch.augment.nearest import copy_pixels
from augsearch.augment.pil_modes import with_pixels
from augsearch.augment.plan import AMOUNT, KIND, XX, only_warps
from augsearch.augment.shapes import AnyImage
from augsearch.errors import InputError
from augsearch.policy.primitives import Kind

_XYXY = tv_tensors.BoundingBoxFormat.XYXY


def move_mask(mask: AnyImage, plan: np.ndarray, size: tuple[int, int], fill: float) -> AnyImage:
    """Always the nearest pixel. Where the image's border is reflected, so is the mask's."""
    if isinstance(mask, Image.Image):
        return with_pixels(mask, np.asarray(move_mask(np.asarray(mask), plan, size, fill)))
    if isinstance(mask, np.ndarray):
        return _move_labels(as_tensor(mask), plan, size, fill).numpy().astype(mask.dtype, copy=False)
    moved = _move_labels(mask.as_subclass(Tensor).detach(), plan, size, fill)
    return tv_tensors.wrap(moved, like=mask) if isinstance(mask, tv_tensors.TVTensor) else moved


def _move_labels(mask: Tensor, plan: np.ndarray, size: tuple[int, int], fill: float) -> Tensor:
    count, shape = len(plan), tuple(mask.shape)
    if shape[-2:] != size and shape[-3:-1] == size:  # channels last
        return _move_labels(mask.movedim(-1, -3), plan, size, fill).movedim(-3, -1).contiguous()
    if shape[-2:] != size:
        raise InputError(f"The image is {size} pixels, but its mask is {shape}.")
    if count != 1 and shape[:-2][:1] != (count,):
        raise InputError(f"A batch of {count} images needs as many masks, not {shape}.")
    if not mask.numel():
        return mask.clone()
    if not mask.is_floating_point() and torch.tensor(fill, dtype=torch.float64).to(mask.dtype).item() != fill:
        raise InputError(f"A mask of {mask.dtype} cannot hold mask_fill={fill}. Change one of them.")
    batch = mask.to(WORKING_TYPES.get(mask.dtype, mask.dtype)).reshape(count, -1, *size)
    moved = _move_as_bytes(batch, plan, int(fill)) if not batch.is_floating_point() else None
    if moved is None:
        moved = copy_pixels(batch, only_warps(plan), batch.new_full((), fill))
    return moved.to(mask.dtype).reshape(shape)


def _move_as_bytes(labels: Tensor, plan: np.ndarray, fill: int) -> Tensor | None:
    """The quick way, for whole numbers that span no more than uint8 does. None for others."""
    if labels.dtype in (torch.uint8, torch.bool):
        moved = labels.to(torch.uint8, memory_format=torch.contiguous_format, copy=True)
        move_masks(moved, plan, fill)
        return moved
    if not labels.is_cpu:  # to look at the values would wait for the device
        return None
    values = np.ascontiguousarray(labels.numpy())
    small = np.empty(values.shape, np.uint8)
    lowest, highest = low_bytes(values, small)
    lowest, highest = min(lowest, fill, 0), max(highest, fill)
    if highest - lowest > 255:
        return None
    move_masks(torch.from_numpy(small), plan, fill % 256)
    result = np.empty(values.shape, values.dtype)
    from_low_bytes(small, lowest, result)
    return torch.from_numpy(result)


def move_coordinates(item: tv_tensors.TVTensor, plan: np.ndarray, size: tuple[int, int]) -> Tensor:
    name = type(item).__name__
    if not isinstance(item, tv_tensors.BoundingBoxes | tv_tensors.KeyPoints):
        raise InputError(f"A {name} cannot follow an image. Only Mask, BoundingBoxes and KeyPoints can.")
    if tuple(item.canvas_size) != size:
        raise InputError(f"The image is {size} pixels, but the canvas of its {name} is {tuple(item.canvas_size)}.")
    if len(plan) != 1:
        raise InputError(f"{name} cannot follow {len(plan)} images. Pass one image at a time.")
    return move_boxes(item, plan[0]) if isinstance(item, tv_tensors.BoundingBoxes) else move_keypoints(item, plan[0])


def move_points(points: Tensor, rows: np.ndarray, height: int, width: int) -> Tensor:
    """Where the content at pixel positions (..., 2) ends up. A plan says the opposite, so it is inverted."""
    centre = torch.tensor([width - 1, height - 1]) / 2
    for row in map(torch.from_numpy, rows[rows[:, KIND] == Kind.WARP]):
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
