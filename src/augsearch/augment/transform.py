"""The transform that users put in their own training."""

import os
import threading
from typing import Any

import cloudpickle
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

from augsearch.augment.images import ImageAugmenter, measure
from augsearch.augment.plan import Program
from augsearch.errors import InputError
from augsearch.policy.policy import Policy


class _SeedBuffer(threading.local):
    """Each thread draws its seeds into one tensor, since making a tensor is slow beside augmenting a small image."""

    def __init__(self) -> None:
        with torch.inference_mode(False):
            self.tensor = torch.zeros((), dtype=torch.int64, device="cpu")


_SEED = _SeedBuffer()
_PLAIN = (Image.Image, np.ndarray)


class PolicyTransform(torch.nn.Module):
    """Applies a policy, or the policy file at a path, with a fresh draw for every image.

    It takes PIL images, NumPy arrays (H, W, C) and tensors (C, H, W), single or batched, and returns the
    same kind. Masks, boxes and keypoints (`tv_tensors`) passed with an image follow its geometry, and
    `mask_fill` is what a mask gets where the image gets its fill. Draws come from torch's random state.
    """

    def __init__(self, policy: Policy | str | os.PathLike[str], mask_fill: float = 0) -> None:
        super().__init__()
        self.policy = policy if isinstance(policy, Policy) else Policy.load(policy)
        self.mask_fill = mask_fill
        self._program = Program(self.policy)
        self._augment = ImageAugmenter(self._program.functions, self.policy.scale)

    def forward(self, *inputs: Any) -> Any:
        sample = inputs[0] if len(inputs) == 1 else inputs
        if type(sample) is Tensor or isinstance(sample, _PLAIN):
            return self._augment(sample, self._draw(*measure(sample)))
        return self._sample(sample)

    def _draw(self, count: int, height: int, width: int) -> np.ndarray:
        return self._program.draw(count, height, width, _SEED.tensor.random_().item())  # type: ignore[arg-type]

    def _sample(self, sample: Any) -> Any:
        """Any nesting of an image and its targets. Labels and all else pass through."""
        # Here, because torchvision takes a second to import and plain images do not need it.
        from torchvision import tv_tensors

        from augsearch.augment import targets

        items, structure = tree_flatten(sample)
        images = [item for item in items if isinstance(item, tv_tensors.Image | Image.Image)]
        # As in torchvision, the first plain tensor is the image unless one is marked as such.
        images = images or [i for i in items if type(i) in (Tensor, np.ndarray) and i.ndim >= 2][:1]
        if len(images) != 1:
            raise InputError(
                f"A sample must hold one image or one batch, not {len(images)}. Wrap masks in tv_tensors.Mask."
            )
        image = images[0]
        count, *size = measure(image)
        plan = self._draw(count, *size)
        batched = getattr(image, "ndim", 3) == 4

        def move(item: Any) -> Any:
            if item is image and isinstance(item, tv_tensors.Image):
                return tv_tensors.Image(self._augment(item.as_subclass(Tensor), plan))
            if item is image:
                return self._augment(item, plan)
            if not isinstance(item, tv_tensors.TVTensor):
                if getattr(item, "ndim", 0) >= 2 and list(item.shape[-2:]) == size:
                    raise InputError("A second input is as large as the image. Wrap it in tv_tensors.Mask.")
                return item
            own_size = list(getattr(item, "canvas_size", item.shape[-2:]))
            if own_size != size:
                raise InputError(f"The image is {size} pixels, but its {type(item).__name__} is {own_size}.")
            if isinstance(item, tv_tensors.Mask):
                masks = item.as_subclass(Tensor) if batched else item.as_subclass(Tensor)[None]
                if len(masks) != count or masks.ndim < 3:
                    raise InputError(f"A batch of {count} images needs as many masks, not {tuple(item.shape)}.")
                moved = [targets.move_mask(m, rows, self.mask_fill) for m, rows in zip(masks, plan, strict=True)]
                return tv_tensors.Mask(torch.stack(moved).view(item.shape))
            if count == 1 and isinstance(item, tv_tensors.BoundingBoxes):
                return targets.move_boxes(item, plan[0])
            if count == 1 and isinstance(item, tv_tensors.KeyPoints):
                return targets.move_keypoints(item, plan[0])
            raise InputError(f"{type(item).__name__} cannot follow {count} images. Pass one image at a time.")

        return tree_unflatten([move(item) for item in items], structure)

    # A spawned worker has not registered the user's functions, so they travel with the transform.
    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(super().__getstate__())

    def __setstate__(self, state: bytes) -> None:
        super().__setstate__(cloudpickle.loads(state))

    def extra_repr(self) -> str:
        return f"{len(self.policy.always)} always-on steps, {len(self.policy.sub_policies)} sub-policies"
