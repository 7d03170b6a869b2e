"""Loading folders: against ImageFolder on large JPEGs, and how time and memory grow."""

import itertools
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from augment import photos
from children import SEARCH_ONLY
from commands import watched
from common import settings_of, show, timed
from PIL import Image
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from augsearch.cores import usable_cores
from augsearch.data.load import load
from augsearch.data.readers.choose import read


def pictures(count: int, height: int, width: int) -> Iterator[np.ndarray]:
    """Crops of real photos, each under a coarse pattern of its own so that no two are near-copies."""
    crops, generator = photos(16, 3, height, width).permute(0, 2, 3, 1).numpy(), np.random.default_rng(0)
    for crop in itertools.islice(itertools.cycle(crops), count):
        pattern = Image.fromarray(generator.integers(256, size=(8, 8, 3), dtype=np.uint8)).resize((width, height))
        yield crop // 2 + np.asarray(pattern) // 2


def write_folder(root: Path, count: int, height: int, width: int) -> Path:
    for index, picture in enumerate(pictures(count, height, width)):
        (folder := root / f"class{index % 10}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / f"{index}.jpg", quality=90)
    return root


def run(scratch: Path) -> None:
    os.environ["AUGSEARCH_CACHE"] = str(scratch / "cache")
    large = write_folder(scratch / "large", 400, 1500, 2000)
    settings = settings_of("data=folder", f"data.path={large}", "data.image_size=64").data
    cold, warm = (timed(lambda: load(read(settings), settings)) for _ in range(2))
    torch.set_num_threads(1)
    dataset = ImageFolder(large, v2.Compose([v2.Resize((64, 64)), v2.PILToTensor()]))
    theirs = min(timed(lambda n=n: deque(DataLoader(dataset, 20, num_workers=n), 0)) for n in (0, usable_cores()))  # type: ignore[misc]
    rows = [("ImageFolder with Resize, best workers", f"{theirs:.2f} s", "")]
    rows += [(name, f"{s:.2f} s", f"{theirs / s:.1f}x") for name, s in (("ours", cold), ("ours, cached", warm))]
    show("400 JPEGs of 2000x1500 to 64 px", rows)

    small = write_folder(scratch / "10000", 10_000, 128, 128)
    big = write_folder(scratch / "100000", 100_000, 128, 128)
    rows = [("images in the folder, and drawn", "to the end of the first trial", "peak memory")]
    for number, (name, folder, size) in enumerate(
        [
            ("10,000, default sizes", small, None),
            ("100,000, default sizes", big, None),
            ("100,000, 40,000 to train", big, 40_000),
        ]
    ):
        sizes = [f"data.train_size={size}", "child.epochs=1"] if size else []
        overrides = ["data=folder", f"data.path={folder}", "search.trials=2", *SEARCH_ONLY, *sizes]
        samples = list(watched(scratch / f"run{number}", *overrides))
        first = next(at for at, trials, _ in samples if trials)
        rows.append((name, f"{first:.1f} s", f"{max(memory for *_, memory in samples):.2f} GB"))
    show("Folders of 128 px JPEGs, with nothing cached", rows)
