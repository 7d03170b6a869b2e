"""Torch's layers over lanes. Each reads and updates the torch module's own parameters, gradients and statistics."""

from typing import Protocol

import numpy as np
import torch
from torch import nn

from augsearch.child.fast.lanes import pointwise, products
from augsearch.child.fast.lanes.vectors import LANES

Size = tuple[int, int]
_TURNED = 6  # positions, which with the inputs that they read fit the first cache


def zeros(tiles: int, channels: int, size: Size) -> np.ndarray:
    # From torch, which aligns to cache lines.
    return torch.zeros(tiles, channels, size[0] * size[1] + 1, LANES).numpy()


def _gradient(parameter: torch.Tensor) -> np.ndarray:
    assert parameter.grad is not None
    return parameter.grad.numpy()


def _links(size: Size, kernel: Size, stride: Size, padding: Size) -> tuple[np.ndarray, Size]:
    """For each output position, the input positions under the kernel; and the output's size."""
    count = size[0] * size[1]
    padded = np.pad(np.arange(count).reshape(size), [(p, p) for p in padding], constant_values=count)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel)[:: stride[0], :: stride[1]]
    return windows.reshape(-1, kernel[0] * kernel[1]).astype(np.uint32), windows.shape[:2]


class Layer(Protocol):
    y: np.ndarray
    size: Size

    def forward(self, training: bool) -> None: ...

    def backward(self, dy: np.ndarray) -> np.ndarray:
        """Returns dx, and overwrites the gradients of its parameters."""


class Product:
    """A convolution, or a linear layer as a convolution over the whole input."""

    def __init__(self, module: nn.Conv2d | nn.Linear, x: np.ndarray, size: Size, first: bool) -> None:
        if isinstance(module, nn.Linear):
            self.links, self.size = _links(size, size, (1, 1), (0, 0))
        else:
            self.links, self.size = _links(size, module.kernel_size, module.stride, module.padding)  # type: ignore[arg-type]
        self.shape, self.first = module.weight.shape, first
        self.weights = module.weight.detach().numpy().reshape(self.shape[0], x.shape[1], self.links.shape[1])
        self.bias = None if module.bias is None else module.bias.detach().numpy()
        self.of_weights = _gradient(module.weight).reshape(self.shape[0], -1)
        self.of_bias = None if module.bias is None else _gradient(module.bias)
        is_wide = self.shape[0] % LANES == 0 and x.shape[1] % 8 == 0 and len(self.links) > 1
        shapes = (_TURNED, LANES, LANES), (self.of_weights.shape[1], LANES)
        self.room = [torch.zeros(shape).numpy() for shape in shapes] if is_wide else []
        self.no_bias = np.zeros(max(self.weights.shape[:2]), np.float32)
        self.x, self.y, self.dx = x, zeros(len(x), self.shape[0], self.size), zeros(len(x), x.shape[1], size)
        positions, taps = np.indices(self.links.shape)
        reverse = np.full((x.shape[2], self.links.shape[1]), len(self.links), np.uint32)
        reverse[self.links, taps] = positions
        self.reverse = reverse[:-1]

    def forward(self, training: bool) -> None:
        bias = self.no_bias if self.bias is None else self.bias
        products.convolve(self.x, self.weights, bias, self.links, self.y)

    def backward(self, dy: np.ndarray) -> np.ndarray:
        if self.bias is not None:
            pointwise.channel_sums(dy, self.of_bias)
        if self.room:
            products.wide_weight_gradient(self.x, dy, self.links, self.of_weights, *self.room)
        else:
            products.weight_gradient(self.x, dy, self.links, self.of_weights)
        if not self.first:
            products.convolve(dy, self.weights.transpose(1, 0, 2), self.no_bias, self.reverse, self.dx)
        return self.dx


class NormReLU:
    """Batch normalisation and the ReLU after it."""

    def __init__(self, module: nn.BatchNorm2d, x: np.ndarray, size: Size) -> None:
        self.x, self.y, self.size = x, zeros(len(x), x.shape[1], size), size
        self.eps, self.momentum = module.eps, module.momentum
        self.weight, self.bias, self.mean, self.variance, self.batches = (
            value.numpy() for value in module.state_dict().values()
        )
        self.gradients = _gradient(module.weight), _gradient(module.bias)
        self.found = np.empty((2, x.shape[1]), np.float32)

    def forward(self, training: bool) -> None:
        mean, variance = self.mean, self.variance
        if training:
            pointwise.moments(self.x, self.found, mean, variance, self.momentum)
            self.batches += 1
            mean, variance = self.found[0], self.found[1]
        pointwise.norm_relu(self.x, mean, variance, self.eps, self.weight, self.bias, self.y)

    def backward(self, dy: np.ndarray) -> np.ndarray:
        pointwise.norm_relu_backward(self.x, dy, self.found, self.eps, self.weight, self.bias, *self.gradients)
        return dy


class ReLU:
    def __init__(self, x: np.ndarray, size: Size) -> None:
        self.y, self.size = x, size

    def forward(self, training: bool) -> None:
        pointwise.relu(self.y)

    def backward(self, dy: np.ndarray) -> np.ndarray:
        pointwise.relu_backward(self.y, dy)
        return dy


class MaxPool:
    def __init__(self, x: np.ndarray, size: Size) -> None:
        self.links, self.size = _links(size, (2, 2), (2, 2), (0, 0))
        self.x, self.y, self.dx = x, zeros(len(x), x.shape[1], self.size), zeros(len(x), x.shape[1], size)

    def forward(self, training: bool) -> None:
        pointwise.pool(self.x, self.links, self.y, None, self.dx)

    def backward(self, dy: np.ndarray) -> np.ndarray:
        pointwise.pool(self.x, self.links, self.y, dy, self.dx)
        return self.dx
