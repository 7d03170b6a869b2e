"""What hardware there is to train on."""

import torch

from augsearch.cores import usable_cores
from augsearch.errors import InputError


def accelerator_name(setting: str) -> str:
    """`auto` and `gpu` resolved as Lightning would, without the seconds that importing it takes."""
    if setting in ("cpu", "tpu"):
        return setting
    found = {"cuda": torch.cuda.device_count() > 0, "mps": torch.backends.mps.is_available()}
    for name, present in found.items():
        if present and setting in ("auto", "gpu", name):
            return name
    if setting != "auto":
        raise InputError(f"trainer.accelerator={setting}, but torch finds no such device here. Use cpu.")
    return "cpu"


def device_count(accelerator: str) -> int:
    """How many children can train at once without sharing a core or a device."""
    if accelerator == "cpu":
        return usable_cores()
    return torch.cuda.device_count() if accelerator == "cuda" else 1


def has_bfloat16(accelerator: str) -> bool:
    if accelerator == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return accelerator == "cpu" and torch.cpu._is_avx512_bf16_supported()
