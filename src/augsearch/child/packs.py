"""Nets run as a pack: uint8 images (children, batch, C, H, W) in, logits (children, batch, classes) out."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Normalize(nn.Module):
    """Levels from 0 to 255 to a net's input. Three means on grey images make three channels."""

    gain: Tensor
    offset: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("gain", 1 / (255 * torch.tensor(std, dtype=torch.float32).view(-1, 1, 1)))
        self.register_buffer("offset", -255 * torch.tensor(mean, dtype=torch.float32).view(-1, 1, 1) * self.gain)

    def forward(self, images: Tensor) -> Tensor:
        return torch.addcmul(self.offset, images, self.gain)


class Single(nn.Module):
    """One net of any kind, run by torch."""

    def __init__(self, net: nn.Module, normalize: Normalize, channels_last: bool = False) -> None:
        super().__init__()
        self.layout = torch.channels_last if channels_last else torch.contiguous_format
        self.net = net.to(memory_format=self.layout) if channels_last else net  # type: ignore[call-overload]
        self.normalize = normalize

    def forward(self, images: Tensor) -> Tensor:
        return self.net(self.normalize(images[0]).contiguous(memory_format=self.layout))[None]

    def weights(self, child: int) -> dict[str, Tensor]:
        return self.net.state_dict()


class Stacked(nn.Module):
    """Several nets of one design as one, so that a GPU gets kernels worth launching.

    Each child has its own slice of every parameter and statistic, and no operation mixes slices.
    """

    def __init__(self, nets: Sequence[nn.Module], normalize: Normalize) -> None:
        super().__init__()
        parameters, buffers = torch.func.stack_module_state(list(nets))
        self.normalize, self._names = normalize, [*parameters, *buffers]
        self._design = (nets[0],)  # in a tuple, so that its own weights are not trained or moved
        for index, value in enumerate(parameters.values()):
            self.register_parameter(f"state{index}", nn.Parameter(value.detach(), value.requires_grad))
        for index, value in enumerate(buffers.values(), len(parameters)):
            self.register_buffer(f"state{index}", value)

    def _state(self) -> dict[str, Tensor]:
        return {name: getattr(self, f"state{index}") for index, name in enumerate(self._names)}

    def forward(self, images: Tensor) -> Tensor:
        design = self._design[0].train(self.training)
        run = torch.vmap(lambda state, inputs: torch.func.functional_call(design, state, inputs))
        return run(self._state(), self.normalize(images))

    def weights(self, child: int) -> dict[str, Tensor]:
        return {name: value[child] for name, value in self._state().items()}
