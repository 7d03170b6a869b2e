"""The transform that users put in their own training."""

import os
import threading
from typing import Any

import cloudpickle
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from augsearch import pickling
from augsearch.augment.images import ImageAugmenter
from augsearch.augment.plan import Program
from augsearch.augment.ranges import RangeFinder
from augsearch.augment.shapes import measure
from augsearch.policy.policy import Policy


class _SeedBuffer(threading.local):
    """Each thread draws its seeds into one tensor, since making a tensor is slow beside augmenting a small image."""

    def __init__(self) -> None:
        with torch.inference_mode(False):
            self.tensor = torch.zeros((), dtype=torch.int64, device="cpu")


_SEED = _SeedBuffer()
_PLAIN = (Image.Image, np.ndarray)


def _only_rearranges(policy: Policy) -> bool:
    """Whether no step changes a colour or draws the fill, so that black and white do not matter."""
    if policy.fill == "reflect":
        return all(step.op.moves_pixels for step in policy.steps())
    return all(step.function in ("HorizontalFlip", "VerticalFlip") for step in policy.steps())


class PolicyTransform(torch.nn.Module):
    """Applies a policy, or the policy file at a path, with a fresh draw for every image.

    It takes PIL images, NumPy arrays (H, W, C) and tensors (C, H, W), single or batched, and returns the
    same kind. Masks, boxes and keypoints (`tv_tensors`) passed with an image follow its geometry, and
    `mask_fill` is what a mask gets where the image gets its fill. `value_range` is (black, white) for images
    that are not uint8. Draws come from torch's random state.
    """

    def __init__(
        self,
        policy: Policy | str | os.PathLike[str],
        mask_fill: float = 0,
        *,
        value_range: tuple[float, float] | None = None,
    ) -> None:
        super().__init__()
        self.policy = policy if isinstance(policy, Policy) else Policy.load(policy)
        self.mask_fill = mask_fill
        self._program = Program(self.policy)
        ranges = RangeFinder(self.policy.scale, value_range)
        self._augment = ImageAugmenter(self._program.functions, None if _only_rearranges(self.policy) else ranges)

    def forward(self, *inputs: Any) -> Any:
        if is_dynamo_compiling():
            # Tracing would break numba's compiler. As a decorator, `disable` would slow the import and every call.
            return torch.compiler.disable(self.forward)(*inputs)
        sample = inputs[0] if len(inputs) == 1 else inputs
        if type(sample) is Tensor or isinstance(sample, _PLAIN):
            return self._augment(sample, self._draw(*measure(sample)))
        # Here, because torchvision is slow to import and plain images do not need it.
        from augsearch.augment.samples import augment_sample

        return augment_sample(sample, self._draw, self._augment, self.mask_fill)

    def _draw(self, count: int, height: int, width: int) -> np.ndarray:
        return self._program.draw(count, height, width, _SEED.tensor.random_().item())  # type: ignore[arg-type]

    # A spawned worker has not registered the user's functions, so they travel with the transform.
    def __getstate__(self) -> bytes:
        return pickling.dumps(super().__getstate__())

    def __setstate__(self, state: bytes) -> None:
        super().__setstate__(cloudpickle.loads(state))

    def extra_repr(self) -> str:
        always_on = len(self.policy.always) + len(self.policy.after)
        return f"{always_on} always-on steps, {len(self.policy.sub_policies)} sub-policies"
