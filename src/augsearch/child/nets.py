"""The built-in nets. Each fits itself to a shape (channels, height, width) and a number of classes."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor, nn

Shape = tuple[int, int, int]


def convnet(shape: Shape, classes: int) -> nn.Module:
    """Stride-2 conv-BN-ReLU layers down to about 4x4, and a linear head."""
    channels, height, width = shape
    layers: list[nn.Module] = []
    depth = 0
    while depth < 3 or max(height, width) > 5:
        wider = min(16 << depth, 64)
        layers += [nn.Conv2d(channels, wider, 3, 2, 1, bias=False), nn.BatchNorm2d(wider), nn.ReLU()]
        channels, height, width, depth = wider, (height + 1) // 2, (width + 1) // 2, depth + 1
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * height * width, classes))


def lenet(shape: Shape, classes: int) -> nn.Module:
    """LeNet-5 with ReLU and max pooling. Small images are padded so that something is left of them."""
    channels, height, width = shape
    first, second = (0 if min(height, width) >= 32 else 2), (0 if min(height, width) >= 16 else 2)
    height, width = (((side + 2 * first - 4) // 2 + 2 * second - 4) // 2 for side in (height, width))
    return nn.Sequential(
        *(nn.Conv2d(channels, 6, 5, padding=first), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5, padding=second), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Flatten(),
        *(nn.Linear(16 * height * width, 120), nn.ReLU()),
        *(nn.Linear(120, 84), nn.ReLU()),
        nn.Linear(84, classes),
    )


def mlp(shape: Shape, classes: int) -> nn.Module:
    hidden = nn.Linear(shape[0] * shape[1] * shape[2], 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(128, classes))


class _WideBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU())
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
        )
        self.project = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        active = self.activate(x)
        return self.residual(active) + (self.project(active) if self.project else x)


def wrn40_2(shape: Shape, classes: int) -> nn.Module:
    """Wide-ResNet-40-2 (Zagoruyko and Komodakis, 2016). The stem strides large images down to 32 to 63 px."""
    stride = max(1, min(shape[1:]) // 32)
    layers: list[nn.Module] = [nn.Conv2d(shape[0], 16, 2 * stride + 1, stride, stride, bias=False)]
    channels = 16
    for stage, wider in enumerate((32, 64, 128)):
        for block in range(6):
            layers.append(_WideBlock(channels, wider, 2 if stage and not block else 1))
            channels = wider
    head = nn.BatchNorm2d(channels), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*layers, *head, nn.Linear(channels, classes))


def resnet18(shape: Shape, classes: int) -> nn.Module:
    """torchvision's, with the usual 3x3 stem and no first pooling for images of up to 64 px."""
    from torchvision import models

    net = models.resnet18(num_classes=classes)
    if min(shape[1:]) <= 64:
        net.conv1, net.maxpool = nn.Conv2d(shape[0], 64, 3, 1, 1, bias=False), nn.Identity()
    else:
        net.conv1 = nn.Conv2d(shape[0], 64, 7, 2, 3, bias=False)
    return net


def _convolution(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class _UNet(nn.Module):
    def __init__(self, channels: int, classes: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.down, self.narrow, self.up = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for inputs, outputs in zip((channels, *widths), widths, strict=False):
            self.down.append(nn.Sequential(*_convolution(inputs, outputs, 2), *_convolution(outputs, outputs)))
        for inputs, outputs in zip(widths[::-1], widths[-2::-1], strict=False):
            self.narrow.append(nn.Conv2d(inputs, outputs, 1))
            self.up.append(nn.Sequential(*_convolution(outputs, outputs)))
        self.head = nn.ConvTranspose2d(widths[0], classes, 2, 2)

    def forward(self, images: Tensor) -> Tensor:
        skips, maps = [], images
        for level in self.down:
            maps = level(maps)
            skips.append(maps)
        for narrow, level, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            maps = level(nn.functional.interpolate(narrow(maps), skip.shape[2:]) + skip)
        height, width = images.shape[2:]
        return self.head(maps)[:, :, :height, :width]


def unet(shape: Shape, classes: int) -> nn.Module:
    """Three levels that each halve the image, with added skips. It takes images of any size."""
    return _UNet(shape[0], classes, (16, 32, 64))


def main_output(outputs: Any) -> Any:
    """torchvision's segmentation nets give theirs in a dict."""
    return outputs["out"] if isinstance(outputs, Mapping) and "out" in outputs else outputs


NETS: dict[str, Callable[[Shape, int], nn.Module]] = {
    net.__name__: net for net in (convnet, lenet, mlp, wrn40_2, resnet18, unet)
}
LANE_NETS = (convnet, lenet)
SMALL_NETS = (convnet, lenet, mlp, unet)
