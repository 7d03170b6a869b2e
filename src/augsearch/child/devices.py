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


def best_precision(accelerator: str, net: str) -> str:
    """bf16 on GPUs that have it, but never unasked for a user's net, nor on CPU.

    Torch's bf16 convolutions on CPU are wrong for some small maps and strides (pytorch/pytorch#163347, #169688).
    """
    supported = accelerator == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16-mixed" if supported and net != "custom" else "32-true"
