"""Images for tests."""

import numpy as np
import torch
from PIL import Image


def photo(channels=3, height=32, width=32, seed=0):
    """A smooth random picture, uint8 (C, H, W), short of the full range."""
    coarse = torch.rand(1, channels, 5, 5, generator=torch.Generator().manual_seed(seed))
    fine = torch.nn.functional.interpolate(coarse, (height, width), mode="bicubic")[0].clamp(0, 1)
    return (10 + 230 * fine).to(torch.uint8)


def blobs(count=60, classes=3, side=12, seed=0):
    """Distinct RGB images (N, H, W, 3), and labels that a net learns in a few steps."""
    labels = np.arange(count) % classes
    images = np.random.default_rng(seed).integers(0, 128, (count, side, side, 3), np.uint8)
    images[np.arange(count), :, :, labels % 3] += 100
    return images, labels


def write_folder(root, count=60, seed=0, names=("ant", "bee", "cat")):
    for index, (image, label) in enumerate(zip(*blobs(count, len(names), seed=seed), strict=True)):
        (root / names[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / names[label] / f"{index:03}.png")
    return root
