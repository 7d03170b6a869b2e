"""Different pictures, changed copies of them, and sources made of both."""

import io

import numpy as np
from loading import data_settings
from PIL import Image, ImageEnhance, ImageOps

from augsearch.data.arrays import from_arrays
from augsearch.data.load import load
from augsearch.data.source import TRAIN


def scenes(count, side=24, channels=3, seed=0):
    """Smooth random pictures (N, H, W, C), and labels of three classes."""
    coarse = np.random.default_rng(seed).uniform(30, 200, (count, channels, 8, 8))
    enlarge = np.maximum(0, 1 - np.abs(np.linspace(0, 7, side)[:, None] - np.arange(8)))
    return (enlarge @ coarse @ enlarge.T).astype(np.uint8).transpose(0, 2, 3, 1).copy(), np.arange(count) % 3


def reencoded(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=75)
    return Image.open(file)


CHANGES = {
    "re-encoded": reencoded,
    "smaller": lambda image: image.resize((image.width * 2 // 3, image.height * 2 // 3)),
    "larger": lambda image: image.resize((image.width * 3, image.height * 3)),
    "mirrored": ImageOps.mirror,
    "upside down": ImageOps.flip,
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "duller": lambda image: ImageEnhance.Contrast(image).enhance(0.6),
    "all": lambda image: reencoded(ImageEnhance.Brightness(ImageOps.mirror(image)).enhance(0.8).resize((40, 40))),
}


def changed(images):
    """Mirrored and darker."""
    return (images[:, :, ::-1] * 0.8 + 5).astype(images.dtype)


def with_copies(photos, **options):
    """Each photo three times, so that image i shows photo i % photos."""
    images, labels = scenes(photos, **options)
    return np.concatenate([images, changed(images), changed(changed(images))]), np.tile(labels, 3)


def from_pairs(pairs, groups=None, final=None, seen=None, stored=None, **options):
    source = from_arrays(pairs if isinstance(pairs, dict) else {TRAIN: pairs})
    source.groups = groups
    return load(source, data_settings(**options), final, seen=seen, stored=stored)


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path)


def straddling(data, photo_of):
    """The photos that are in more than one split."""
    train, val, test = (
        set(map(photo_of, ids)) for ids in (data.train.ids + data.final_train.ids, data.val.ids, data.test.ids)
    )
    return train & val | train & test | val & test
