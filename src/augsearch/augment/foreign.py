"""A user's torchvision or Albumentations transform, run on the images that a policy would get."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from augsearch.errors import InputError


def _normalize_step(transform: Any) -> Any:
    """The Normalize among its steps, if there is one."""
    if type(transform).__name__ == "Normalize":
        return transform
    found = [step for step in map(_normalize_step, getattr(transform, "transforms", ())) if step is not None]
    return found[-1] if found else None


class ForeignTransform:
    """It gets each image as its users would pass it. Its Normalize is undone, since every child gets the same one."""

    def __init__(
        self, name: str, transform: Callable[..., Any], images: np.ndarray, targets: list[Any] | None = None
    ) -> None:
        """`images` are a few to try it on, so that one which does not fit fails once and before any training.

        `targets` are theirs, if those lie on the images and must move with them.
        """
        self.name, self.transform = name, transform
        self._albumentations = type(transform).__module__.startswith("albumentations")
        self._normalize = _normalize_step(transform)
        if getattr(self._normalize, "normalization", "standard") != "standard":
            raise InputError(f"The rival {name} normalises each image by itself. Leave its Normalize out.")
        forms = ["array"] if self._albumentations else ["PIL"] * (images.shape[1] in (1, 3)) + ["uint8", "float"]
        errors = []
        for self._form in forms:
            try:
                self.with_targets(torch.tensor(images), targets)
                began = time.perf_counter()
                self.with_targets(torch.tensor(images), targets)
                self.seconds = (time.perf_counter() - began) / len(images)  # for the plan
                return
            except InputError:
                raise
            except Exception as error:
                errors.append(f"{type(error).__name__}: {error}")
        with_targets = " with their targets, as torchvision's v2 and Albumentations take them" if targets else ""
        raise InputError(f"The rival {name} fails on images {images.shape[1:]}{with_targets}. {errors[0]}")

    def seed(self, seed: int) -> None:
        """Albumentations has generators of its own. Others draw from the global ones, which each child seeds."""
        if self._albumentations:
            self.transform.set_random_seed(seed)  # type: ignore[attr-defined]

    def __call__(self, images: Tensor) -> Tensor:
        """Of uint8 images (N, C, H, W), on any device."""
        return self.with_targets(images, None)[0]

    def with_targets(self, images: Tensor, targets: list[Any] | None) -> tuple[Tensor, list[Any]]:
        pairs = zip(images.cpu(), targets or [None] * len(images), strict=True)
        results, moved = zip(*(self._applied(image.clone(), target) for image, target in pairs), strict=True)
        levels = torch.stack([self._levels(result, images.shape[1:]) for result in results])
        return levels.to(images.device), list(moved)

    def _applied(self, image: Tensor, target: Any) -> tuple[Any, Any]:
        pixels = np.ascontiguousarray(image.permute(1, 2, 0).numpy())
        if self._form == "array":
            result = self.transform(image=pixels, **{} if target is None else {"mask": target.numpy()})
            return result["image"], result.get("mask")
        given: Any = image / 255 if self._form == "float" else image
        if self._form == "PIL":
            given = Image.fromarray(pixels[..., 0] if len(image) == 1 else pixels)
        return (self.transform(given), None) if target is None else self.transform(given, target)

    def _levels(self, result: Any, shape: torch.Size) -> Tensor:
        if isinstance(result, Image.Image | np.ndarray):
            result = torch.tensor(np.atleast_3d(np.ascontiguousarray(result))).permute(2, 0, 1)
        if not isinstance(result, Tensor):
            raise InputError(f"The rival {self.name} must give an image, not a {type(result).__name__}.")
        if result.shape != shape:
            raise InputError(
                f"The rival {self.name} turns images {tuple(shape)} into {tuple(result.shape)}. "
                "Set data.image_size to the size that it gives, or leave out its resizing."
            )
        result = result.as_subclass(Tensor)
        if result.dtype == torch.uint8:
            return result
        if step := self._normalize:
            mean, std = (torch.tensor(values, dtype=torch.float32).view(-1, 1, 1) for values in (step.mean, step.std))
            result = (result * std + mean) * (getattr(step, "max_pixel_value", 255) / 255)
        elif result.min() < -0.5 or result.float().mean() > 1.5:
            raise InputError(f"The rival {self.name} must give uint8 or floats from 0 to 1, or end in a Normalize.")
        return (result * 255).round().clamp(0, 255).byte()
