"""Mixup and CutMix, for the children and for users."""

import os

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.backends.torch.constants import upload
from augsearch.errors import InputError
from augsearch.policy.extras import Mix
from augsearch.policy.policy import Policy

# Columns of a draw: the weight of the other image in the blend, and the box that comes from it whole.
BLEND, TOP, BOTTOM, LEFT, RIGHT = range(5)
MIX_COLUMNS = 5


def draw_mix(mix: Mix, count: int, height: int, width: int, generator: np.random.Generator) -> np.ndarray:
    draws = np.zeros((count, MIX_COLUMNS), np.float32)
    shares = generator.beta(mix.alpha, mix.alpha, count) * (generator.random(count) < mix.probability)
    if mix.kind == "mixup":
        draws[:, BLEND] = shares
        return draws
    for start, side in ((TOP, height), (LEFT, width)):
        length = np.round(np.sqrt(shares) * side)
        first = generator.integers(side, size=count) - length // 2
        draws[:, start], draws[:, start + 1] = first.clip(0, side), (first + length).clip(0, side)
    return draws


def _pasted(images: Tensor, draws: np.ndarray) -> Tensor:
    if not images.is_cpu or images.requires_grad or images.dtype == torch.bfloat16:
        top, bottom, left, right = upload(draws, images.device)[..., TOP:, None, None, None].unbind(-4)
        rows, columns = (torch.arange(side, device=images.device) for side in images.shape[-2:])
        in_box = ((top <= rows[:, None]) & (rows[:, None] < bottom)) & ((left <= columns) & (columns < right))
        return torch.where(in_box, images.roll(1, -4), images)
    # Copying the boxes alone is several times quicker, where NumPy can do it.
    result = images.clone()
    source, target = images.numpy(), result.numpy()
    boxed = draws[..., BOTTOM] > 0
    places, boxes = np.argwhere(boxed).tolist(), draws[boxed, TOP:].astype(int).tolist()
    for (*batch, index), (y0, y1, x0, x1) in zip(places, boxes, strict=True):
        own = tuple(batch)
        target[own][index, :, y0:y1, x0:x1] = source[own][index - 1, :, y0:y1, x0:x1]
    return result


def mixed(images: Tensor, labels: Tensor, draws: np.ndarray) -> tuple[Tensor, Tensor]:
    """Images (..., N, C, H, W) and soft labels (..., N, classes), each mixed with the one before it in its batch."""
    height, width = images.shape[-2:]
    blend, top, bottom, left, right = np.moveaxis(draws, -1, 0)
    if blend.any():
        own = images.to(images.dtype if images.is_floating_point() else torch.float32)
        weights = upload(blend.copy(), images.device)[..., None, None, None].to(own.dtype)
        blended = torch.lerp(own, images.roll(1, -4).to(own.dtype), weights)
        images = blended if images.is_floating_point() else blended.round_().to(images.dtype)
    if bottom.any():
        images = _pasted(images, draws)
    share = blend + (bottom - top) * (right - left) / (height * width)
    return images, torch.lerp(labels, labels.roll(1, -2), upload(share, labels.device)[..., None].to(labels.dtype))


class PolicyMix(torch.nn.Module):
    """Mixes a shuffled batch as the policy says: `images, soft_labels = mix(images, labels)`, after PolicyTransform.

    Images are a tensor (N, C, H, W), normalised or not, and labels are class indices (N,). The soft labels
    (N, num_classes) suit `cross_entropy`. Draws come from torch's random state.
    """

    def __init__(self, policy: Policy | str | os.PathLike[str], num_classes: int) -> None:
        super().__init__()
        if isinstance(num_classes, bool) or not isinstance(num_classes, int | np.integer) or num_classes < 1:
            raise InputError(f"num_classes must be a whole number of at least 1, not {num_classes!r}.")
        self.mix = (policy if isinstance(policy, Policy) else Policy.load(policy)).mix
        self.num_classes = int(num_classes)

    def _one_hot(self, labels: Tensor, count: int) -> Tensor:
        labels = torch.as_tensor(labels)
        if labels.shape not in ((count,), (count, 1)) or labels.is_floating_point():
            got = f"{labels.dtype} {tuple(labels.shape)}"
            raise InputError(f"PolicyMix needs one class index for each of the {count} images, not {got}.")
        if count and not 0 <= labels.min() <= labels.max() < self.num_classes:
            found = f"{int(labels.min())} to {int(labels.max())}"
            raise InputError(f"With num_classes={self.num_classes}, labels cannot run from {found}.")
        return torch.nn.functional.one_hot(labels.flatten().long(), self.num_classes).float()

    def forward(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        if not isinstance(images, Tensor) or images.ndim != 4:
            got = tuple(images.shape) if isinstance(images, Tensor) else type(images).__name__
            raise InputError(f"PolicyMix takes a batch as a tensor (N, C, H, W), not {got}.")
        count, _, height, width = images.shape
        soft_labels = self._one_hot(labels, count)
        if self.mix is None:
            return images, soft_labels
        generator = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
        return mixed(images, soft_labels, draw_mix(self.mix, count, height, width, generator))

    def extra_repr(self) -> str:
        return str(self.mix or "no mixing")
