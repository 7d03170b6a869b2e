"""Nets that take uint8 images, alone and as a pack."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn


class TorchNet(nn.Module):
    """A net of any kind, behind its normalisation. Three means on grey images make three channels."""

    gain: Tensor
    offset: Tensor

    def __init__(
        self, net: nn.Module, mean: Sequence[float], std: Sequence[float], channels_last: bool = False
    ) -> None:
        super().__init__()
        self.layout = torch.channels_last if channels_last else torch.contiguous_format
        self.net = net.to(memory_format=self.layout) if channels_last else net
        centre, spread = (torch.tensor(values, dtype=torch.float32).view(-1, 1, 1) for values in (mean, std))
        self.register_buffer("gain", 1 / (255 * spread))
        self.register_buffer("offset", -centre / spread)

    def forward(self, images: Tensor) -> Tensor:
        return self.net(torch.addcmul(self.offset, images, self.gain).contiguous(memory_format=self.layout))


@functools.cache
def _streams(device: torch.device) -> list[torch.cuda.Stream]:
    return [torch.cuda.Stream(device) for _ in range(16)]


class Pack(nn.Module):
    """Images (children, batch, C, H, W) in, logits (children, batch, classes) out.

    The nets share nothing. One small net cannot fill a GPU, so there they run on parallel streams.
    Stacking their weights under `vmap` is slightly faster in float32, but its batch norm fails in bf16.
    """

    def __init__(self, members: Sequence[TorchNet]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, images: Tensor) -> Tensor:
        if not images.is_cuda or len(self.members) == 1:
            return torch.stack([member(batch) for member, batch in zip(self.members, images, strict=True)])
        main, streams = torch.cuda.current_stream(), _streams(images.device)[: len(self.members)]
        logits = []
        for stream in streams:
            stream.wait_stream(main)
        for index, member in enumerate(self.members):
            with torch.cuda.stream(streams[index % len(streams)]):
                logits.append(member(images[index]))
        for stream in streams:
            main.wait_stream(stream)
        return torch.stack(logits)
