"""Each kind of image that users pass: its size, and a plan applied to a copy of the same kind."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from augsearch.augment.backends.numba import apply as numba_backend
from augsearch.augment.backends.numba.layout import join_rgb, join_words, split_rgb, split_words
from augsearch.augment.batch import run_plan
from augsearch.augment.plan import KIND
from augsearch.errors import InputError
from augsearch.policy.ops import Op
from augsearch.policy.primitives import Kind
from augsearch.policy.scale import Scale

AnyImage = Image.Image | np.ndarray | Tensor
_ROUNDING = 1e-3  # resizing a float image can overshoot its range by this much


def measure(image: AnyImage) -> tuple[int, int, int]:
    """How many images this is, and their height and width."""
    if isinstance(image, Image.Image):
        return 1, *image.size[::-1]
    shape = tuple(image.shape)
    if isinstance(image, Tensor):
        layout, (height, width), channels = "(C, H, W)", (0, 0, *shape)[-2:], (1, 1, 1, *shape)[-3]
        swapped = width in (1, 3) and channels > 4
    else:
        layout, (height, width, channels) = "(H, W, C)", (0, 0, *shape, 1)[-3:] if len(shape) < 3 else shape[-3:]
        swapped = len(shape) > 2 and height in (1, 3) and channels > 4
    if not 2 <= len(shape) <= 4 or swapped or not height * width * channels:
        kind = type(image).__name__
        raise InputError(f"An image given as {kind} must be {layout} or a batch of those, not {tuple(shape)}.")
    return shape[0] if len(shape) == 4 else 1, height, width


class ImageAugmenter:
    """Applies plans to images, given the policy's own functions and scale."""

    def __init__(self, functions: Sequence[Op], scale: Scale | None) -> None:
        self.functions, self.scale = functions, scale

    def __call__(self, image: AnyImage, plan: np.ndarray) -> AnyImage:
        if isinstance(image, Tensor):
            return self._tensor(image, plan)
        return self._array(image, plan) if isinstance(image, np.ndarray) else self._pil(image, plan)

    def _planes(self, planes: np.ndarray, plan: np.ndarray) -> np.ndarray:
        if self.functions:
            run_plan(torch.from_numpy(planes), plan, self.functions)
        else:
            numba_backend.apply(planes, plan)
        return planes

    def _split(self, pixels: np.ndarray) -> np.ndarray:
        """A uint8 batch (N, H, W, C) as new planes (N, C, H, W)."""
        count, height, width, channels = pixels.shape
        if channels != 3 or not pixels.flags.c_contiguous:
            return pixels.transpose(0, 3, 1, 2).copy()
        planes = np.empty((count, 3, height, width), np.uint8)
        split_rgb(pixels, planes)
        return planes

    def _tensor(self, image: Tensor, plan: np.ndarray) -> Tensor:
        shape = tuple(image.shape)
        batch_shape = (1,) * (4 - len(shape)) + shape
        if image.dtype == torch.uint8 and image.is_cpu:
            # Through NumPy, whose calls cost a fraction of torch's. Decoders return interleaved memory.
            source = image.numpy().reshape(batch_shape)
            if source.flags.c_contiguous and not self.functions:
                planes = np.empty(batch_shape, np.uint8)
                numba_backend.apply(planes, plan, source)
            else:
                planes = self._planes(self._split(source.transpose(0, 2, 3, 1)), plan)
            return torch.from_numpy(planes.reshape(shape))
        batch = image.detach().reshape(batch_shape)
        if image.dtype == torch.uint8:
            batch = batch.clone(memory_format=torch.contiguous_format)
            run_plan(batch, plan, self.functions)
            return batch.view(shape)
        low, high = self._range(batch)
        if not plan[:, :, KIND].any():
            return batch.clone().view(shape)
        levels = (batch.float() - low).mul_(255 / (high - low)).clamp_(0, 255).contiguous()
        # Floats that were made from 8-bit images, as most are, take the quicker kernels that the search used.
        if batch.is_cpu and (whole := levels.round()).dist(levels, torch.inf) < 1e-3:
            levels = whole.to(torch.uint8)
        run_plan(levels, plan, self.functions)
        result = (levels / (255 / (high - low))).add_(low)
        return (result if image.is_floating_point() else result.round_()).to(image.dtype).view(shape)

    def _range(self, batch: Tensor) -> tuple[float, float]:
        """The values that stand for black and white."""
        floats, scale = batch.is_floating_point(), self.scale
        if scale and scale.floats == floats and (scale.low, scale.high) != (0, 1):
            return scale.low, scale.high
        if batch.dtype == torch.uint16:
            return 0, 65535
        if not floats:
            raise InputError(f"Images must be uint8, uint16 or floats from 0 to 1, not {batch.dtype}.")
        low, high = map(float, torch.aminmax(batch)) if len(batch) else (0, 1)
        if not -_ROUNDING <= low <= high <= 1 + _ROUNDING:
            raise InputError(
                f"A float image must lie within 0 to 1, but this one spans {low:.3g} to {high:.3g}. "
                "Apply the policy before Normalize, and scale levels of 0 to 255 or keep them as uint8."
            )
        return 0, 1

    def _array(self, image: np.ndarray, plan: np.ndarray) -> np.ndarray:
        pixels = image[None, ..., None] if image.ndim == 2 else image[None] if image.ndim == 3 else image
        if image.dtype != np.uint8:
            native = pixels.transpose(0, 3, 1, 2).astype(image.dtype.newbyteorder("="))
            planes = self._tensor(torch.from_numpy(native), plan).numpy()
            return planes.transpose(0, 2, 3, 1).astype(image.dtype, order="C").reshape(image.shape)
        planes = self._planes(self._split(pixels), plan)
        if planes.shape[1] != 3:
            return np.ascontiguousarray(planes.transpose(0, 2, 3, 1)).reshape(image.shape)
        result = np.empty(pixels.shape, np.uint8)
        join_rgb(planes, result)
        return result.reshape(image.shape)

    def _pil(self, image: Image.Image, plan: np.ndarray) -> Image.Image:
        mode = image.mode
        if not plan.shape[1] or not plan.item(0, 0, KIND):
            return image.copy()
        size = width, height = image.size
        if mode == "L":
            planes = np.ndarray((1, 1, height, width), np.uint8, bytearray(image.tobytes()))
            return Image.frombytes(mode, size, self._planes(planes, plan).data)
        if mode == "RGB":
            planes = np.empty((1, 3, height, width), np.uint8)
            split_words(image.tobytes("raw", "RGBX"), planes)
            return Image.frombytes(mode, size, join_words(self._planes(planes, plan)), "raw", "RGBX")
        if mode in ("RGBA", "LA"):
            result = self._pil(image.convert(mode[:-1]), plan)
            result.putalpha(ImageAugmenter((), None)._pil(image.getchannel("A"), _only_warps(plan)))
            return result
        if mode.startswith(("I", "F")):
            return Image.fromarray(self._array(np.asarray(image), plan))
        result = self._pil(image.convert("RGB"), plan)
        return result.quantize() if mode == "P" else result.convert(mode, dither=Image.Dither.NONE)


def _only_warps(plan: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(plan[:, plan[0, :, KIND] == Kind.WARP])
