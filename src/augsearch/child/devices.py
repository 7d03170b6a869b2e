"""What hardware there is to train on."""

import functools
import resource
import subprocess
import sys

import torch

from augsearch.cores import usable_cores
from augsearch.errors import InputError

_TRY_CUDA = "import torch; torch.ones(1, device='cuda').add(1).item()"


@functools.cache
def cuda_failure() -> str | None:
    """Why no kernel can run on the GPU that the driver lists, as with a driver or card too old for this torch.

    Another process tries it, since a CUDA context here would hold memory, and a GPU in exclusive mode.
    """
    tried = subprocess.run([sys.executable, "-P", "-c", _TRY_CUDA], capture_output=True, text=True, check=False)
    errors = [line for line in tried.stderr.splitlines() if "Error" in line]
    return (errors or [f"exit status {tried.returncode}"])[-1].strip() if tried.returncode else None


def accelerator_name(setting: str) -> str:
    """`auto` and `gpu` resolved without the seconds that importing Lightning takes."""
    if setting in ("auto", "gpu"):
        listed = torch.cuda.device_count() > 0
        if listed and not cuda_failure():
            return "cuda"
        if torch.backends.mps.is_available():
            return "mps"
        if setting == "auto":
            return "cpu"
        if listed:
            raise InputError(f"trainer.accelerator=gpu, but CUDA cannot start ({cuda_failure()}). Use cpu.")
    elif setting in ("cpu", "tpu") or device_count(setting):
        return setting
    raise InputError(f"trainer.accelerator={setting}, but torch finds no such device here. Use cpu.")


def device_count(accelerator: str) -> int:
    """How many children can train at once without sharing a core or a device."""
    if accelerator == "cpu":
        return usable_cores()
    if accelerator == "mps":
        return int(torch.backends.mps.is_available())
    return torch.cuda.device_count() if accelerator == "cuda" else 1


def peak_memory() -> tuple[int, int]:
    """Bytes that this process has held at most, in main memory and on its GPU."""
    unit = 1 if sys.platform == "darwin" else 1024
    on_gpu = torch.cuda.max_memory_reserved() if torch.cuda.is_initialized() else 0
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, on_gpu


def has_bf16(accelerator: str) -> bool:
    """A processor that lacks oneDNN's kernels for it would be slower by tens of times."""
    if accelerator == "cpu":
        return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return accelerator == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
