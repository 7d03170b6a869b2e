"""Test-time views, for the children and for users."""

import math
import os

import torch
from torch import Tensor

from augsearch.errors import InputError
from augsearch.policy.extras import View
from augsearch.policy.policy import Policy


def _moved(images: Tensor, fraction: float, dim: int) -> Tensor:
    """By whole pixels, at least one. The edge repeats, so no fill has to suit the images' range."""
    if not fraction:
        return images
    side = images.shape[dim]
    pixels = min(math.ceil(abs(fraction) * side - 1e-6), side - 1)
    edge = images.narrow(dim, 0 if fraction > 0 else side - 1, 1)
    if fraction > 0:
        return torch.cat([*[edge] * pixels, images.narrow(dim, 0, side - pixels)], dim)
    return torch.cat([images.narrow(dim, pixels, side - pixels), *[edge] * pixels], dim)


def viewed(images: Tensor, view: View) -> Tensor:
    """Of images (..., H, W)."""
    height, width = images.shape[-2:]
    if view.turns % 2 and height != width:
        raise InputError(f"This policy's views include quarter turns, which need square images, not {height}x{width}.")
    if view.mirror:
        images = images.flip(-1)
    if view.turns:
        images = images.rot90(view.turns, (-2, -1))
    return _moved(_moved(images, view.right, -1), view.down, -2).contiguous()


class PolicyViews(torch.nn.Module):
    """From a tensor (N, C, H, W) to the policy's views (views, N, C, H, W), of which the first is the images as given.

    Average the model's outputs over them. They are the same at every call, and suit normalised images too.
    """

    def __init__(self, policy: Policy | str | os.PathLike[str]) -> None:
        super().__init__()
        self.views = (View(), *(policy if isinstance(policy, Policy) else Policy.load(policy)).views)

    def forward(self, images: Tensor) -> Tensor:
        if not isinstance(images, Tensor) or images.ndim not in (3, 4):
            got = tuple(images.shape) if isinstance(images, Tensor) else type(images).__name__
            raise InputError(f"PolicyViews takes a tensor (N, C, H, W) or (C, H, W), not {got}.")
        return torch.stack([viewed(images, view) for view in self.views])

    def extra_repr(self) -> str:
        return f"{len(self.views)} views"
