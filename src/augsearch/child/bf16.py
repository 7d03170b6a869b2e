"""Whether a net may train in bf16 on this processor.

Torch's bf16 convolutions on CPU are wrong for some shapes (pytorch/pytorch#163347, #169688). The worst is a strided one
on a map so small that some of its weights only ever meet padding: their gradient is left as whatever the memory held.
"""

import torch
from torch import Tensor, nn

from augsearch.child.batches import Normalize
from augsearch.child.work import Workload
from augsearch.seeding import seeded

_TOLERANCE = 0.03  # of the norm; rounding to bf16 gives a tenth of that


def _convolutions(work: Workload) -> list[tuple[nn.Conv2d, torch.Size]]:
    """One of each kind in the net, with the shape of one image's input to it."""
    net, found = work.model.build(), {}

    def note(layer: nn.Conv2d, inputs: tuple[Tensor, ...]) -> None:
        found[repr(layer), inputs[0].shape[1:]] = layer, inputs[0].shape[1:]

    hooks = [layer.register_forward_pre_hook(note) for layer in net.modules() if isinstance(layer, nn.Conv2d)]
    images = work.task.small_batch(work.train.images)
    with torch.no_grad():
        net(Normalize(work.child, channels_last=False)(images))
    for hook in hooks:
        hook.remove()
    return list(found.values())


def _results(layer: nn.Conv2d, inputs: Tensor, bf16: bool) -> list[Tensor]:
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        outputs = layer(inputs).float()
    return [outputs.detach(), *torch.autograd.grad(outputs.square().sum(), [inputs, layer.weight])]


def is_right(layer: nn.Conv2d, shape: tuple[int, ...], channels_last: bool) -> bool:
    """On inputs (N, C, H, W). Stale memory may happen to hold zeros, so that fault is told by the shapes."""
    if max(layer.stride) > 1 and any(
        side <= size // 2 for side, size in zip(shape[2:], layer.kernel_size, strict=True)
    ):
        return False
    layout = torch.channels_last if channels_last else torch.contiguous_format
    layer = layer.to(memory_format=layout).requires_grad_()
    inputs = torch.randn(shape).contiguous(memory_format=layout).requires_grad_()
    pairs = zip(_results(layer, inputs, bf16=False), _results(layer, inputs, bf16=True), strict=True)
    return all((exact - rounded).norm() <= _TOLERANCE * exact.norm() for exact, rounded in pairs)


def suits(work: Workload) -> bool:
    batch_size = min(work.child.batch_size or 1, len(work.train))
    with seeded(0), torch.enable_grad():
        layers = _convolutions(work)
        return all(is_right(layer, (batch_size, *shape), work.model.channels_last) for layer, shape in layers)
