"""Torch's layers over lanes. Each reads and updates the torch module's own parameters and statistics."""

from typing import Protocol

import numpy as np
import torch
from torch import nn

from augsearch.child.fast.lanes import pointwise, products
from augsearch.child.fast.lanes.vectors import LANES

Size = tuple[int, int]


def zeros(tiles: int, channels: int, size: Size) -> np.ndarray:
    # From torch, which aligns to cache lines.
    return torch.zeros(tiles, channels, size[0] * size[1] + 1, LANES).numpy()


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

    def backward(self, dy: np.ndarray, gradients: list[np.ndarray]) -> np.ndarray:
        """Returns dx, and appends the gradients of its parameters in reverse order."""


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
        self.no_bias = np.zeros(max(self.weights.shape[:2]), np.float32)
        self.x, self.y, self.dx = x, zeros(len(x), self.shape[0], self.size), zeros(len(x), x.shape[1], size)
        positions, taps = np.indices(self.links.shape)
        reverse = np.full((x.shape[2], self.links.shape[1]), len(self.links), np.uint32)
        reverse[self.links, taps] = positions
        self.reverse = reverse[:-1]

    def forward(self, training: bool) -> None:
        bias = self.no_bias if self.bias is None else self.bias
        products.convolve(self.x, self.weights, bias, self.links, self.y)

    def backward(self, dy: np.ndarray, gradients: list[np.ndarray]) -> np.ndarray:
        if self.bias is not None:
            gradients.append(np.empty_like(self.bias))
            pointwise.channel_sums(dy, gradients[-1])
        gradients.append(np.empty(self.shape, np.float32))
        products.weight_gradient(self.x, dy, self.links, gradients[-1].reshape(len(self.weights), -1))
        if not self.first:
            products.convolve(dy, self.weights.transpose(1, 0, 2), self.no_bias, self.reverse, self.dx)
        return self.dx


class BatchNorm:
    def __init__(self, module: nn.BatchNorm2d, x: np.ndarray, size: Size) -> None:
        self.x, self.y, self.size = x, zeros(len(x), x.shape[1], size), size
        self.eps, self.momentum = module.eps, module.momentum
        self.state = {name: value.numpy() for name, value in module.state_dict().items()}
        self.mean, self.variance = np.empty((2, x.shape[1]), np.float32)

    def forward(self, training: bool) -> None:
        mean, variance = self.state["running_mean"], self.state["running_var"]
        if training:
            pointwise.moments(self.x, self.mean, self.variance)
            count = len(self.x) * self.size[0] * self.size[1] * LANES
            mean += (self.mean - mean) * self.momentum
            variance += (self.variance * (count / (count - 1)) - variance) * self.momentum
            self.state["num_batches_tracked"] += 1
            mean, variance = self.mean, self.variance
        self.inverse = (variance + self.eps) ** -0.5
        self.gain = self.state["weight"] * self.inverse
        pointwise.rescale(self.x, mean, self.gain, self.state["bias"], self.y)

    def backward(self, dy: np.ndarray, gradients: list[np.ndarray]) -> np.ndarray:
        sums = np.empty((2, len(self.mean)), np.float32)
        pointwise.batch_norm_backward(self.x, dy, self.mean, self.inverse, self.gain, sums)
        gradients += [sums[1], sums[0]]
        return dy


class ReLU:
    def __init__(self, x: np.ndarray, size: Size) -> None:
        self.y, self.size = x, size

    def forward(self, training: bool) -> None:
        pointwise.relu(self.y)

    def backward(self, dy: np.ndarray, gradients: list[np.ndarray]) -> np.ndarray:
        pointwise.relu_backward(self.y, dy)
        return dy


class MaxPool:
    def __init__(self, x: np.ndarray, size: Size) -> None:
        self.links, self.size = _links(size, (2, 2), (2, 2), (0, 0))
        self.x, self.y, self.dx = x, zeros(len(x), x.shape[1], self.size), zeros(len(x), x.shape[1], size)

    def forward(self, training: bool) -> None:
        pointwise.pool(self.x, self.links, self.y, None, self.dx)

    def backward(self, dy: np.ndarray, gradients: list[np.ndarray]) -> np.ndarray:
        pointwise.pool(self.x, self.links, self.y, dy, self.dx)
        return self.dx
