"""Getting host arrays onto a device without waiting for it."""

import functools

import numpy as np
import torch

from augsearch.augment.plan import NORMALS


def upload(array: np.ndarray, device: torch.device) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    # A copy from pageable memory can make the host wait for all queued work.
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


@functools.cache
def normals(device: torch.device) -> torch.Tensor:
    return upload(NORMALS, device)


@functools.lru_cache(maxsize=64)
def counting(length: int, device: torch.device) -> torch.Tensor:
    return torch.arange(length, dtype=torch.float32, device=device)
