"""Does a search beat the best stock recipe? Four tasks, real children, and seeds that nothing was tuned on."""

import contextlib
import io
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from common import settings_of, show, unpacked
from torch import nn

import augsearch
from augsearch.data.load import load
from augsearch.data.readers.choose import read
from augsearch.policy.recipes import FIXED_RECIPES
from augsearch.stages.statistics import over_seeds_and_images, quantile

SEARCH_SEEDS = (11, 12, 13)
TRAINING_SEED = 500  # its five children train every policy and every recipe
EPOCHS = {"MNIST": 30, "Fashion-MNIST": 20, "EuroSAT": 20, "CIFAR-10": 15}
# Each of the first two costs at most 256 of the search's children, play-off included.
SEARCHES = {
    "search": ["search.trials=192"],
    "longer": ["search.trials=128", "search.playoff_seeds=3"],
    "default": [],
    "gru": ["search.trials=64", "search.recipes=false"],
    "random": ["controller=random", "search.trials=256", "search.recipes=false"],
}
PARTS = ("search", "longer", "efficiency", "moved")


def tasks(data: Path, fashion: Path, scratch: Path) -> dict[str, list[str]]:
    sources = [
        ("idx", data / "mnist-t10k", 512, 5000),
        ("idx", fashion, 1000, 5000),
        ("folder", unpacked(data, "eurosat-6k", scratch), 1000, 3000),
        ("folder", unpacked(data, "cifar10-10k", scratch), 2000, "null"),
    ]
    return {
        name: [
            *(f"data={kind}", f"data.path='{path}'", f"data.train_size={train}", "data.val_size=2000"),
            *(f"data.test_size={test}", f"child.epochs={EPOCHS[name]}", *["data.image_size=32"] * (kind == "folder")),
        ]
        for name, (kind, path, train, test) in zip(EPOCHS, sources, strict=True)
    }


def other_loop(policy: augsearch.Policy, overrides: list[str], epochs: int) -> np.ndarray:
    """Right answers (seeds, images) of another net in a plain loop, which shares only PolicyTransform."""
    torch.set_num_threads(1)
    settings = settings_of(*overrides).data
    data = load(read(settings), settings)
    images, labels = torch.from_numpy(data.train.images), torch.from_numpy(data.train.labels)
    transform, right = augsearch.PolicyTransform(policy), []
    for seed in range(5):
        torch.manual_seed(seed)
        layers: list[nn.Module] = []
        for inputs, outputs in zip((data.shape[0], 24, 32), (24, 32, 48), strict=True):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.SiLU()]
        net = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.1), nn.Linear(48 * 16, 10))
        optimizer = torch.optim.SGD(net.parameters(), 0.05, 0.9, weight_decay=5e-4, nesterov=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.05, epochs * -(-len(images) // 50))
        for _ in range(epochs):
            for batch in torch.randperm(len(images)).split(50):
                optimizer.zero_grad()
                nn.functional.cross_entropy(net(transform(images[batch]) / 255), labels[batch]).backward()
                optimizer.step()
                schedule.step()
        with torch.no_grad():
            guesses = [net.eval()(part / 255).argmax(1) for part in torch.from_numpy(data.test.images).split(256)]
        right.append(torch.cat(guesses).numpy() == data.test.labels)
    return np.array(right)


def job(task: str, overrides: list[str], part: str, entry: str | int, folder: Path) -> np.ndarray:
    """Right answers (seeds, images) under a recipe, or under what the search with seed `entry` finds.

    Finished jobs are kept in `folder`, so the benchmark can be stopped and started again.
    """
    name = f"{task}-{part}-{entry}"
    if (kept := folder / f"{name}.npz").exists():
        return np.load(kept)["right"]
    overrides = overrides + [f"verdict.epochs={4 * EPOCHS[task]}"] * (part == "longer")
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        policy: Any = entry
        if isinstance(entry, int):
            own = [f"seed={entry}", "verdict.seeds=0", f"hydra.run.dir={folder / name}", "search.resume=true"]
            policy = augsearch.search(overrides=overrides + SEARCHES[part] + own).policy
        if part == "default":
            size = (32, 32) if "data.image_size=32" in overrides else (28, 28)
            policy = augsearch.Policy.preset(entry, size) if isinstance(entry, str) else policy
            right = other_loop(policy, overrides, EPOCHS[task])
        else:
            own = [f"seed={TRAINING_SEED}", f"hydra.run.dir={folder / name}-test", "search.resume=true"]
            with np.load(augsearch.evaluate(policy, overrides=overrides + own).run_dir / "predictions.npz") as saved:
                right = saved["policy"] == saved["labels"]
    np.savez_compressed(kept, right=right)
    return right


def _gain(ours: list[np.ndarray], theirs: list[np.ndarray]) -> str:
    """Policies of different searches are averaged under each training seed, and their spread is added."""
    differences = np.subtract(ours, theirs, dtype=float)
    weights = np.full(differences.shape[2], 1 / differences.shape[2])
    margin = over_seeds_and_images(differences.mean(0), weights).margin
    of_searches = quantile(len(ours)) * differences.mean((1, 2)).std(ddof=1) / np.sqrt(len(ours))
    return f"{100 * differences.mean():+.2f} ± {100 * np.hypot(margin, of_searches):.2f}"


def run(data: Path, fashion: Path, scratch: Path, parts: list[str], jobs: int, extra: list[str]) -> None:
    every = tasks(data, fashion, scratch)
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:

        def submit(task: str, part: str, entries: Any) -> dict[Any, Any]:
            return {entry: pool.submit(job, task, every[task] + extra, part, entry, scratch) for entry in entries}

        kinds = {"search": ["search"], "longer": ["longer"], "moved": ["default"], "efficiency": ["gru", "random"]}
        futures = {
            (kind, task): submit(task, kind, [*SEARCH_SEEDS, *(() if part == "efficiency" else FIXED_RECIPES)])
            for part in parts
            for kind in kinds[part]
            for task in every
        }
        for part in parts:
            rows: list[list[object]] = [["task", "rival", "its accuracy", "ours", "gain in points", "error"]]
            cuts = []
            for task in every:
                right = {entry: future.result() for entry, future in futures[kinds[part][0], task].items()}
                ours = [right[seed] for seed in SEARCH_SEEDS]
                if part == "efficiency":
                    rival, theirs = "random at 256", [f.result() for f in futures["random", task].values()]
                else:
                    rival = max(FIXED_RECIPES, key=lambda name: right[name].mean())
                    theirs = [right[rival]] * len(ours)
                cuts.append((1 - np.mean(ours)) / (1 - np.mean(theirs)) - 1)
                figures = f"{np.mean(theirs):.2%}", f"{np.mean(ours):.2%}", _gain(ours, theirs), f"{cuts[-1]:+.1%}"
                rows.append([task, rival, *figures])
            show(f"Test accuracy: {part}", [*rows, ["mean", "", "", "", "", f"{fmean(cuts):+.1%}"]])
