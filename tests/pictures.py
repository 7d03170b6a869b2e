"""Images for tests."""

import numpy as np
import torch
from PIL import Image


def photo(channels=3, height=32, width=32, seed=0):
    """A smooth random picture, uint8 (C, H, W), short of the full range."""
    coarse = torch.rand(1, channels, 5, 5, generator=torch.Generator().manual_seed(seed))
    fine = torch.nn.functional.interpolate(coarse, (height, width), mode="bicubic")[0].clamp(0, 1)
    return (10 + 230 * fine).to(torch.uint8)


PIL_MODES = [*Image.MODES, "P with transparency"]


def picture(mode):
    """A PIL image whose every band varies."""
    if mode.startswith("P"):
        image = Image.fromarray(photo(3, 9, 14).permute(1, 2, 0).numpy()).quantize(40).convert(mode.split()[0])
        if mode == "PA":
            image.putalpha(picture("L"))
        elif mode != "P":
            image.info["transparency"] = bytes(range(100, 140))
        return image
    blank = np.asarray(Image.new(mode, (14, 9)))
    pixels = photo(Image.getmodebands(mode), 9, 14).permute(1, 2, 0).numpy()
    if mode == "1":
        return Image.fromarray(pixels[..., 0] > 128)
    if mode in ("La", "RGBa"):
        return picture(mode.upper()).convert(mode)
    if mode == "LAB":
        return picture("RGB").convert(mode)
    pixels = pixels * np.int32(250) if mode.startswith("I") else pixels
    return Image.frombytes(mode, (14, 9), pixels.astype(blank.dtype).tobytes())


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
