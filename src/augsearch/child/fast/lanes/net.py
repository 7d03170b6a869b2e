"""One of the built-in sequential nets, whose backward pass starts where torch's autograd ends."""

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.child.fast.lanes import layers, pointwise
from augsearch.child.fast.lanes.vectors import LANES
from augsearch.child.fast.packs import TorchNet
from augsearch.config.schema.child import ChildSettings


def _flattened(parameters: list[nn.Parameter]) -> tuple[nn.Parameter, Tensor]:
    """One parameter that holds them all, and its gradient. An optimiser's time goes by their number, not their size."""
    flat = nn.Parameter(nn.utils.parameters_to_vector(parameters).detach())
    gradient, sizes = torch.zeros_like(flat), [own.numel() for own in parameters]
    for own, values, gradients in zip(parameters, flat.detach().split(sizes), gradient.split(sizes), strict=True):
        own.requires_grad_(False)
        own.data, own.grad = values.view_as(own), gradients.view_as(own)
    return flat, gradient


class LaneNet(TorchNet):
    """Batches must be a multiple of LANES. It takes the layers that `convnet` and `lenet` are made of."""

    def __init__(self, net: nn.Module, settings: ChildSettings, shape: tuple[int, ...], batch_size: int) -> None:
        super().__init__(net, settings)
        self._batch_size = batch_size
        self.weights, self._gradients = _flattened(list(net.parameters()))
        size = shape[1], shape[2]
        self._input = x = layers.zeros(batch_size // LANES, shape[0], size)
        self._layers: list[layers.Layer] = []
        modules = list(net.children())
        for before, module in zip([None, *modules], modules, strict=False):
            layer: layers.Layer
            if isinstance(module, nn.Flatten) or isinstance(before, nn.BatchNorm2d):  # whose layer has the ReLU
                continue
            if isinstance(module, nn.Conv2d | nn.Linear):
                layer = layers.Product(module, x, size, first=before is None)
            elif isinstance(module, nn.BatchNorm2d):
                layer = layers.NormReLU(module, x, size)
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
            logits = torch.from_numpy(self.run(images.numpy())).requires_grad_()
            logits.register_hook(self.backward)
            return logits
        pixels = images.numpy()
        batches = np.resize(pixels, (-(-len(pixels) // self._batch_size), self._batch_size, *pixels.shape[1:]))
        return torch.from_numpy(np.concatenate([self.run(batch) for batch in batches])[: len(pixels)])

    def run(self, pixels: np.ndarray) -> np.ndarray:
        pixels = pixels.reshape(self._batch_size, len(self._gain), -1)
        pointwise.spread(pixels, self._gain, self._offset, self._input)
        for layer in self._layers:
            layer.forward(self.training)
        return self._output[:, :, 0].transpose(0, 2, 1).copy().reshape(self._batch_size, -1)

    def backward(self, of_logits: Tensor) -> None:
        gradient = self._output_gradient
        gradient[:, :, 0] = of_logits.numpy().reshape(len(gradient), LANES, -1).transpose(0, 2, 1)
        for layer in reversed(self._layers):
            gradient = layer.backward(gradient)
        self.weights.grad = self._gradients
