"""One of the built-in sequential nets, with torch's autograd around the whole of it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.child.fast.lanes import layers, pointwise
from augsearch.child.fast.lanes.vectors import LANES
from augsearch.child.fast.packs import TorchNet
from augsearch.config.schema.child import ChildSettings


class LaneNet(TorchNet):
    """Batches must be a multiple of LANES. It takes the layers that `convnet` and `lenet` are made of."""

    def __init__(self, net: nn.Module, settings: ChildSettings, shape: tuple[int, ...], batch_size: int) -> None:
        super().__init__(net, settings)
        self._batch_size, self._weights = batch_size, list(net.parameters())
        size = shape[1], shape[2]
        self._input = x = layers.zeros(batch_size // LANES, shape[0], size)
        self._layers: list[layers.Layer] = []
        for module in net.children():
            layer: layers.Layer
            if isinstance(module, nn.Flatten):
                continue
            if isinstance(module, nn.Conv2d | nn.Linear):
                layer = layers.Product(module, x, size, first=not self._layers)
            elif isinstance(module, nn.BatchNorm2d):
                layer = layers.BatchNorm(module, x, size)
            elif isinstance(module, nn.MaxPool2d):
                layer = layers.MaxPool(x, size)
            else:
                assert isinstance(module, nn.ReLU)
                layer = layers.ReLU(x, size)
            self._layers.append(layer)
            x, size = layer.y, layer.size
        self._output, self._output_gradient = x, np.zeros_like(x)
        self._gain, self._offset = self.normalize.gain.flatten().numpy(), self.normalize.offset.flatten().numpy()

    def forward(self, images: Tensor) -> Tensor:
        if self.training:
            return _Step.apply(self, images, *self._weights)
        pixels = images.numpy()
        batches = np.resize(pixels, (-(-len(pixels) // self._batch_size), self._batch_size, *pixels.shape[1:]))
        return torch.from_numpy(np.concatenate([self.run(batch) for batch in batches])[: len(pixels)])

    def run(self, pixels: np.ndarray) -> np.ndarray:
        pixels = pixels.reshape(self._batch_size, len(self._gain), -1)
        pointwise.spread(pixels, self._gain, self._offset, self._input)
        for layer in self._layers:
            layer.forward(self.training)
        return self._output[:, :, 0].transpose(0, 2, 1).copy().reshape(self._batch_size, -1)

    def gradients(self, of_logits: np.ndarray) -> list[np.ndarray]:
        gradient = self._output_gradient
        gradient[:, :, 0] = of_logits.reshape(len(gradient), LANES, -1).transpose(0, 2, 1)
        gradients: list[np.ndarray] = []
        for layer in reversed(self._layers):
            gradient = layer.backward(gradient, gradients)
        return gradients[::-1]


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, net: LaneNet, images: Tensor, *parameters: Tensor) -> Tensor:
        context.net = net
        return torch.from_numpy(net.run(images.numpy()))

    @staticmethod
    def backward(context: Any, of_logits: Tensor) -> Any:
        return None, None, *map(torch.from_numpy, context.net.gradients(of_logits.numpy()))
