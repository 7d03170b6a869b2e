"""A plan applied to a copy of a tensor, an array or a PIL image."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from augsearch.augment import pil_rgb
from augsearch.augment.backends.numba import apply as numba_backend
from augsearch.augment.backends.numba.layout import join_rgb, split_rgb
from augsearch.augment.batch import run_plan
from augsearch.augment.deep import augment_deep
from augsearch.augment.pil_modes import augment_pil
from augsearch.augment.plan import AMOUNT, KIND, XX, Y0, only_warps
from augsearch.augment.ranges import RangeFinder
from augsearch.augment.shapes import AnyImage
from augsearch.errors import InputError
from augsearch.policy.ops import Op
from augsearch.policy.primitives import Kind

_WARP = Kind.WARP.value
# The matrices (XX, XY, X0, YX, YY, Y0) that Pillow applies in one pass over its own pixels.
_FLIPS = {
    (-1, 0, 0, 0, 1, 0): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, 0, -1, 0): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, 0, -1, 0): Image.Transpose.ROTATE_180,
}
_FLIPS_AND_TURNS = _FLIPS | {
    (0, -1, 0, 1, 0, 0): Image.Transpose.ROTATE_90,
    (0, 1, 0, -1, 0, 0): Image.Transpose.ROTATE_270,
    (0, 1, 0, 1, 0, 0): Image.Transpose.TRANSPOSE,
    (0, -1, 0, -1, 0, 0): Image.Transpose.TRANSVERSE,
}


class ImageAugmenter:
    """Applies plans to images of any kind, and returns the same kind."""

    def __init__(self, functions: Sequence[Op], ranges: RangeFinder | None) -> None:
        """`ranges` is None for a policy that only rearranges pixels, and so takes any values."""
        self._functions, self._ranges = functions, ranges

    def __call__(self, image: AnyImage, plan: np.ndarray) -> AnyImage:
        if isinstance(image, Tensor):
            return self._tensor(image, plan)
        return self._array(image, plan) if isinstance(image, np.ndarray) else self._pil(image, plan)

    def _planes(self, planes: np.ndarray, plan: np.ndarray) -> np.ndarray:
        if self._functions:
            run_plan(torch.from_numpy(planes), plan, self._functions)
        else:
            numba_backend.apply(planes, plan)
        return planes

    def _tensor(self, image: Tensor, plan: np.ndarray) -> Tensor:
        shape = tuple(image.shape)
        batch_shape = (1,) * (4 - len(shape)) + shape
        if image.dtype != torch.uint8:
            return self._deep(image.detach().reshape(batch_shape), plan).reshape(shape)
        if not image.is_cpu:
            batch = image.reshape(batch_shape).clone(memory_format=torch.contiguous_format)
            run_plan(batch, plan, self._functions)
            return batch.view(shape)
        # Through NumPy, whose calls cost a fraction of torch's. Decoders return interleaved memory.
        source = image.numpy().reshape(batch_shape)
        if source.flags.c_contiguous and not self._functions:
            planes = np.empty(batch_shape, np.uint8)
            numba_backend.apply(planes, plan, source)
        else:
            planes = self._planes(_split(source.transpose(0, 2, 3, 1)), plan)
        return torch.from_numpy(planes.reshape(shape))

    def _deep(self, batch: Tensor, plan: np.ndarray, from_pil: bool = False) -> Tensor:
        if batch.is_complex():
            raise InputError(f"An image must hold real numbers, not {batch.dtype}.")
        if not len(batch):
            return batch.clone()
        value_range = self._ranges.find(batch, from_pil) if self._ranges else (0, 1)
        if not plan[:, :, KIND].any():
            return batch.clone()
        return augment_deep(batch, plan, self._functions, value_range)

    def _array(self, image: np.ndarray, plan: np.ndarray, from_pil: bool = False) -> np.ndarray:
        pixels = image[None, ..., None] if image.ndim == 2 else image[None] if image.ndim == 3 else image
        if image.dtype != np.uint8:
            planes = self._deep(as_tensor(pixels.transpose(0, 3, 1, 2)), plan, from_pil).numpy()
            return planes.transpose(0, 2, 3, 1).astype(image.dtype, order="C").reshape(image.shape)
        planes = self._planes(_split(pixels), plan)
        if planes.shape[1] != 3:
            return np.ascontiguousarray(planes.transpose(0, 2, 3, 1)).reshape(image.shape)
        result = np.empty(pixels.shape, np.uint8)
        join_rgb(planes, result)
        return result.reshape(image.shape)

    def _pil(self, image: Image.Image, plan: np.ndarray) -> Image.Image:
        mode = image.mode
        if mode != "RGB" and mode != "L":
            augment = partial(self._array, plan=plan, from_pil=True)
            return augment_pil(image, augment, partial(self._array, plan=only_warps(plan)))
        if not plan.shape[1] or not plan.item(0, 0, KIND):
            return image.copy()
        size = width, height = image.size
        if (method := _only_transposition(plan, width == height)) is not None:
            return image.transpose(method)
        if mode == "RGB":
            return pil_rgb.changed_copy(image, lambda planes: self._planes(planes, plan))
        planes = np.ndarray((1, 1, height, width), np.uint8, bytearray(image.tobytes()))
        result = Image.frombytes(mode, size, self._planes(planes, plan).data)
        result.info = image.info.copy()
        return result


def _only_transposition(plan: np.ndarray, square: bool) -> Image.Transpose | None:
    """The flip or turn that is all of one image's plan, if there is one."""
    if plan.item(0, 0, KIND) != _WARP or (plan.shape[1] > 1 and plan.item(0, 1, KIND)):
        return None
    row = plan[0, 0].tolist()
    methods = _FLIPS_AND_TURNS if square else _FLIPS  # Pillow's turns would swap the sides
    return None if row[AMOUNT] else methods.get(tuple(row[XX : Y0 + 1]))


def as_tensor(array: np.ndarray) -> Tensor:
    """A copy, since torch takes neither negative strides nor a foreign byte order."""
    try:
        return torch.from_numpy(np.array(array, array.dtype.newbyteorder("="), order="C"))
    except TypeError:
        raise InputError(f"Images and masks must hold numbers of up to 64 bits, not {array.dtype}.") from None


def _split(pixels: np.ndarray) -> np.ndarray:
    """A uint8 batch (N, H, W, C) as new planes (N, C, H, W)."""
    count, height, width, channels = pixels.shape
    if channels != 3 or not pixels.flags.c_contiguous:
        return pixels.transpose(0, 3, 1, 2).copy()
    planes = np.empty((count, 3, height, width), np.uint8)
    split_rgb(pixels, planes)
    return planes
