"""Nets that take uint8 images, alone and as a pack."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from augsearch.child.batches import Normalize
from augsearch.config.schema.child import ChildSettings


class TorchNet(nn.Module):
    """A net behind its normalisation."""

    def __init__(self, net: nn.Module, settings: ChildSettings, channels_last: bool = False) -> None:
        super().__init__()
        self.normalize = Normalize(settings, channels_last)
        self.net = net.to(memory_format=torch.channels_last) if channels_last else net

    def forward(self, images: Tensor) -> Tensor:
        return self.net(self.normalize(images))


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
        if len(self.members) == 1:
            return self.members[0](images[0])[None]
        if not images.is_cuda:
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
