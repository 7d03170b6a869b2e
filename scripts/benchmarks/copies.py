"""Near-copies: how many planted ones are caught, how many images of clean sets are grouped, and the time taken."""

import gzip
import io
import os
import shutil
import tarfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from common import settings_of, show
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from augsearch.config.schema.data import DataSettings
from augsearch.data import clusters
from augsearch.data.arrays import from_arrays
from augsearch.data.decoded import Decoded
from augsearch.data.image_files import FilePixels
from augsearch.data.load import load
from augsearch.data.readers import folder
from augsearch.data.shape import common_size
from augsearch.data.source import TRAIN, Source
from augsearch.data.survey import Survey
from augsearch.data.targets.classes import Classes

Change = Callable[[Image.Image, np.random.Generator], Image.Image]

PLANTED = 100  # for each set and change
ARCHIVES = {
    "EuroSAT": ("eurosat-6k", "*/*/*.jpg"),
    "CIFAR-10": ("cifar10-10k", "*/*/*/*.jpg"),
    "steel": ("steel", "*/*/*.jpg"),
    "elpv": ("elpv", "*/images/*.jpg"),
    "flowers": ("flowers-120", "*/*/*.jpg"),
    "scenes": ("scenes", "*/images/*.jpg"),
    "blood smears": ("bccd", "*/JPEGImages/*.jpg"),
    "white blood cells": ("wbc", "*/images/*"),
}


def folder_settings(**sizes: int) -> DataSettings:
    return settings_of("data=folder", *(f"data.{key}={value}" for key, value in sizes.items())).data


def encoded(image: Image.Image, kind: str, quality: int) -> Image.Image:
    file = io.BytesIO()
    image.save(file, kind, quality=quality)
    return Image.open(file).convert(image.mode)


def jpeg(image: Image.Image, random: np.random.Generator) -> Image.Image:
    return encoded(image, "JPEG", int(random.integers(60, 96)))


def resized(image: Image.Image, random: np.random.Generator) -> Image.Image:
    factor, method = 2 ** random.uniform(-1, 1), int(random.integers(1, 4))  # Lanczos, bilinear or bicubic
    return image.resize((round(image.width * factor), round(image.height * factor)), method)


def mirrored(image: Image.Image, random: np.random.Generator) -> Image.Image:
    return ImageOps.mirror(image) if random.random() < 0.5 else ImageOps.flip(image)


def brightness(image: Image.Image, random: np.random.Generator) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(random.uniform(0.7, 1.3))


def contrast(image: Image.Image, random: np.random.Generator) -> Image.Image:
    return ImageEnhance.Contrast(image).enhance(random.uniform(0.7, 1.3))


def combined(image: Image.Image, random: np.random.Generator) -> Image.Image:
    for change in (mirrored, brightness, contrast, resized):
        if random.random() < 0.7:
            image = change(image, random)
    return jpeg(image, random)


def noisy(image: Image.Image, random: np.random.Generator) -> Image.Image:
    pixels = np.asarray(image)
    return Image.fromarray((pixels + random.normal(0, 5, pixels.shape)).clip(0, 255).astype(np.uint8))


def cropped(image: Image.Image, _: np.random.Generator) -> Image.Image:
    box = image.width * 0.025, image.height * 0.025, image.width * 0.975, image.height * 0.975
    return image.resize(image.size, box=box)


CHANGES: dict[str, Change] = {f.__name__: f for f in (jpeg, resized, mirrored, brightness, contrast, combined)}
OTHER_CHANGES: dict[str, Change] = {
    "JPEG 30": lambda image, _: encoded(image, "JPEG", 30),
    "WebP 75": lambda image, _: encoded(image, "WEBP", 75),
    "nearest 1.5x": lambda image, _: image.resize((image.width * 3 // 2, image.height * 3 // 2), 0),
    "gamma 0.8": lambda image, _: image.point(lambda level: 255 * (level / 255) ** 0.8),
    "grey": lambda image, _: image.convert("L"),
    "blur": lambda image, _: image.filter(ImageFilter.GaussianBlur(image.width / 50)),
    "noise": noisy,
    "crop 5%": cropped,
}


def idx(directory: Path, pattern: str, start: int) -> np.ndarray:
    path = next(directory.glob(pattern))
    return np.frombuffer(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes(), "u1")[
        start:
    ]


def sets(data: Path, fashion: Path, scratch: Path) -> Iterator[tuple[str, list[Path]]]:
    """Each set's files, in class folders where it has classes."""
    with np.load(data / "breastmnist.npz") as archive:
        parts = ("train", "val", "test")
        breast = [np.concatenate([archive[f"{part}_{kind}"] for part in parts]) for kind in ("images", "labels")]
    arrays = {
        "MNIST": (idx(data / "mnist-t10k", "*images*", 16), idx(data / "mnist-t10k", "*labels*", 8)),
        "Fashion-MNIST": (idx(fashion, "t10k-images*", 16), idx(fashion, "t10k-labels*", 8)),
        "BreastMNIST": (breast[0], breast[1].ravel()),
    }
    for name, (images, labels) in arrays.items():
        paths = [scratch / name / str(label) / f"{row}.png" for row, label in enumerate(labels)]
        for path, image in zip(paths, images.reshape(-1, 28, 28), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)
        yield name, paths
    for name, (file, pattern) in ARCHIVES.items():
        if not (scratch / file).exists():
            with tarfile.open(data / f"{file}.tar.xz") as archive:
                archive.extractall(scratch / file, filter="data")
        yield name, sorted((scratch / file).glob(pattern))


def found(paths: list[Path], labels: list[str]) -> np.ndarray:
    """The clusters of near-copies among these files, by content alone."""
    names, everything = [str(path) for path in paths], np.arange(len(paths))
    classes, numbers = np.unique(labels, return_inverse=True)
    source = Source(
        names, Classes(list(classes), numbers), FilePixels(Path(), names, folder_settings()), np.zeros(len(paths), int)
    )
    size = common_size(source.pixels.shapes(), None)
    survey = Survey(Decoded(source, size, 3, 8), source.targets.labels, size, near_copies=True)
    survey.add(everything)
    return clusters.similar(
        clusters.identical(everything, survey.signatures, everything), survey.signatures, everything
    )


def caught(paths: list[Path], changes: dict[str, Change], scratch: Path) -> list[float]:
    """For each change, the share of its copies that land in their original's cluster."""
    random = np.random.default_rng(1)
    originals = random.integers(len(paths), size=(len(changes), PLANTED))
    copies = []
    for change, rows in zip(changes.values(), originals, strict=True):
        for row in rows:
            copies.append(scratch / f"copy{len(copies)}.png")
            with Image.open(paths[row]) as image:
                change(image, random).save(copies[-1], compress_level=1)
    labels = [path.parent.name for path in [*paths, *(paths[row] for row in originals.ravel())]]
    numbers = found(paths + copies, labels)
    return (numbers[len(paths) :].reshape(originals.shape) == numbers[originals]).mean(1).tolist()


def grouped(paths: list[Path]) -> np.ndarray:
    """The size of each image's cluster."""
    numbers = found(paths, [path.parent.name for path in paths])
    return np.bincount(numbers)[numbers]


def accuracy(data: Path, fashion: Path, scratch: Path) -> None:
    clean: list[tuple[object, ...]] = [("set", "images", "grouped", "largest group", "grouped in subsets of 100")]
    shares: dict[str, list[float]] = {}
    for name, paths in sets(data, fashion, scratch):
        sizes, random = grouped(paths), np.random.default_rng(0)
        subsets = [grouped([paths[row] for row in random.permutation(len(paths))[:100]]) for _ in range(20)]
        clean.append(
            (name, len(paths), f"{np.mean(sizes > 1):.2%}", sizes.max(), f"{np.mean(np.array(subsets) > 1):.2%}")
        )
        shares[name] = caught(paths, CHANGES, scratch) + caught(paths, OTHER_CHANGES, scratch)
    shares["mean"] = np.mean(list(shares.values()), axis=0).tolist()
    show("Images grouped with another, with nothing planted", clean)
    for title, changes, start in (
        ("Planted copies caught", CHANGES, 0),
        ("Other changes", OTHER_CHANGES, len(CHANGES)),
    ):
        chosen = {name: values[start : start + len(changes)] for name, values in shares.items()}
        rows = [(name, *(f"{v:.0%}" for v in values), f"{np.mean(values):.1%}") for name, values in chosen.items()]
        show(title, [("set", *changes, "all"), *rows])


def seconds(call: Callable[[], object]) -> np.ndarray:
    """Of the wall clock and of the CPU, with an empty cache."""
    shutil.rmtree(os.environ["AUGSEARCH_CACHE"], ignore_errors=True)
    start = np.array([time.perf_counter(), time.process_time()])
    call()
    return np.array([time.perf_counter(), time.process_time()]) - start


def extra_time(name: str, source: Source, settings: DataSettings) -> tuple[object, ...]:
    """All of `load`, against only hashing the source and decoding as many images as were drawn."""
    results = []
    whole = seconds(lambda: results.append(load(source, settings)))
    data = results[0]
    drawn = np.arange(len(data.train) + len(data.val) + len(data.test))
    reading = seconds(lambda: (source.pixels.identities(), source.pixels.read(drawn, [data.shape[1:]])))
    return name, len(drawn), f"{whole[0]:.1f} s", *(f"{extra:.1f} s" for extra in whole - reading)


def speed(fashion: Path, scratch: Path) -> None:
    """Fashion-MNIST has many look-alikes, which cost the most. Quarter turns bring it to 100,000 images."""
    images = np.concatenate([idx(fashion, f"{part}-images*", 16) for part in ("train", "t10k")]).reshape(-1, 28, 28)
    labels = np.concatenate([idx(fashion, f"{part}-labels*", 8) for part in ("train", "t10k")])
    images = np.concatenate([images, np.rot90(images[:30_000], axes=(1, 2))])
    labels = np.concatenate([labels, labels[:30_000]])
    crowded, crowded_labels = images.copy(), labels.copy()
    crowded[:10_000], crowded_labels[:10_000] = images[0], labels[0]
    crowded[:5000] ^= np.random.default_rng(0).integers(4, size=(5000, 28, 28), dtype=np.uint8)
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        (path := scratch / "files" / str(label) / f"{row}.jpg").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).resize((128, 128)).convert("RGB").save(path)

    default, most = folder_settings(), folder_settings(train_size=90_000)
    arrays, files = from_arrays({TRAIN: (images, labels)}), folder.read(scratch / "files", default)
    cases = [
        ("arrays", arrays, default),
        ("arrays, 90,000 to train", arrays, most),
        ("arrays, 20,000 each held out", arrays, folder_settings(train_size=50_000, val_size=20_000, test_size=20_000)),
        ("arrays, 10,000 copies of one", from_arrays({TRAIN: (crowded, crowded_labels)}), default),
        ("JPEGs", files, default),
        ("JPEGs at 32 px", files, folder_settings(image_size=32)),
        ("JPEGs, 90,000 to train", files, most),
    ]
    header = "100,000 images", "drawn", "load", "more than reading", "the same in CPU time"
    show("Time", [header, *(extra_time(*case) for case in cases)])


def run(data: Path, fashion: Path, scratch: Path) -> None:
    os.environ["AUGSEARCH_CACHE"] = str(scratch / "cache")
    accuracy(data, fashion, scratch)
    speed(fashion, scratch)
