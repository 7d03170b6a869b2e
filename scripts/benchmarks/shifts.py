"""Planted shifts: validation and test images differ from training in one way. Does a default search find it?"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import quality
from common import show
from contest import FIRST_SEARCH_SEED, in_parallel, prepared, quiet_search
from scipy.ndimage import gaussian_filter

from augsearch import Policy
from augsearch.policy.shorten import dose
from augsearch.report.units import Units


def _stain(images: np.ndarray) -> np.ndarray:
    return images * np.array([1.25, 0.85, 1.0])[:, None, None] + np.array([-10, 15, -15])[:, None, None]


def _scanner(images: np.ndarray) -> np.ndarray:
    return gaussian_filter(images, (0, 0, 1.0, 1.0)) + np.random.default_rng(0).normal(0, 20, images.shape)


def _light(images: np.ndarray) -> np.ndarray:
    return 255 * 0.6 * (images / 255) ** 1.6


SHIFTS: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    "stain": ("EuroSAT", _stain),
    "scanner": ("Fashion-MNIST", _scanner),
    "light": ("Fashion-MNIST", _light),
}


def planted(name: str, data: Path, fashion: Path, scratch: Path) -> list[str]:
    """The overrides for a file that holds the task with its shift."""
    (task, shift), file = SHIFTS[name], scratch / f"{name}.npz"
    if not file.exists():
        splits = prepared(quality.tasks(data, fashion, scratch)[task]).data
        arrays = {"train_images": splits.train.images.transpose(0, 2, 3, 1), "train_labels": splits.train.labels}
        for part, split in (("val", splits.val), ("test", splits.test)):
            shifted = shift(split.images.astype(float)).round().clip(0, 255).astype(np.uint8)
            arrays |= {f"{part}_images": shifted.transpose(0, 2, 3, 1), f"{part}_labels": split.labels}
        np.savez(file, **arrays)
    return ["data=npz", f"data.path='{file}'"]


def compare(name: str, data: Path, fashion: Path, scratch: Path) -> list[object]:
    task, _ = SHIFTS[name]
    overrides = [*planted(name, data, fashion, scratch), f"seed={FIRST_SEARCH_SEED}", "search.extras=[]"]
    verdict = quiet_search(scratch / name, overrides)["verdict"]
    scores = [f"{fmean(verdict['test_scores'][entry]):.2%}" for entry in ("none", verdict["against"], "policy")]
    tones = [step for step in Policy.load(scratch / name / "policy.json").steps() if not step.op.moves_pixels]
    strongest = ", ".join(step.function for step in sorted(tones, key=dose, reverse=True)[:3])
    return [name, task, verdict["against"], *scores, Units(verdict).gain(verdict), strongest]


def run(data: Path, fashion: Path, scratch: Path, jobs: int) -> None:
    rows = in_parallel(jobs, partial(compare, data=data, fashion=fashion, scratch=scratch), SHIFTS)
    show("Planted shifts", [["shift", "task", "rival", "none", "the rival", "ours", "gain", "strongest tones"], *rows])
