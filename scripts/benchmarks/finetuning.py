"""Does a search beat the best stock recipe for a pretrained net? A plain loop judges both.

The loop shares only the splits and PolicyTransform with a run. Its recipes are torchvision's and timm's own.
"""

import functools
import json
import math
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import timm
import torch
from common import PRETRAINED, lines, search_quietly, settings_of, show, unpacked
from PIL import Image
from torchvision import transforms as T

import augsearch
from augsearch.data.dataset import Data
from augsearch.data.load import load
from augsearch.data.readers.choose import read
from augsearch.seeding import seeded
from augsearch.stages.statistics import over_seeds_and_images

SIDE, EPOCHS, BATCH = 96, 8, 32
CHILD = ["child=timm", f"child.name={PRETRAINED}", "trainer.precision=bf16-mixed"]
SEARCH_SEED = 11
TRAINING_SEEDS = (500, 501, 502)
CONTENDERS = 5
_MEAN, _STD = timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
_TO_NET = [T.ToTensor(), T.Normalize(_MEAN, _STD)]


def tasks(data: Path, fashion: Path, scratch: Path) -> dict[str, tuple[str, ...]]:
    sources = {
        "steel": ("folder", unpacked(data, "steel", scratch), 180, 1200),
        "EuroSAT": ("folder", unpacked(data, "eurosat-6k", scratch), 400, 2000),
        "CIFAR-10": ("folder", unpacked(data, "cifar10-10k", scratch), 400, 2000),
        "Fashion-MNIST": ("idx", fashion, 400, 2000),
    }
    return {
        name: (
            *(f"data={kind}", f"data.path='{path}'", f"data.image_size={SIDE}"),
            *(f"data.train_size={train}", "data.val_size=400", f"data.test_size={test}"),
        )
        for name, (kind, path, train, test) in sources.items()
    }


def _quarter_turn(image: Image.Image) -> Image.Image:
    return image.rotate(90 * int(torch.randint(4, ())))


def stock_recipes() -> dict[str, Callable[[Image.Image], torch.Tensor]]:
    crop, flip = T.RandomCrop(SIDE, SIDE // 8), T.RandomHorizontalFlip()
    steps: dict[str, list[Any]] = {
        "none": [],
        "crop": [crop],
        "flip_crop": [flip, crop],
        "dihedral_crop": [_quarter_turn, flip, crop],
        "trivialaugment": [T.TrivialAugmentWide()],
        "randaugment": [T.RandAugment()],
        "randaugment_light": [T.RandAugment(magnitude=5)],
        "randaugment_heavy": [T.RandAugment(magnitude=15)],
        "flip_crop_trivialaugment": [flip, crop, T.TrivialAugmentWide()],
        "flip_crop_randaugment": [flip, crop, T.RandAugment()],
        "resized_crop_flip": [T.RandomResizedCrop(SIDE), flip],
        "resized_crop_flip_light": [T.RandomResizedCrop(SIDE, (0.5, 1)), flip],
    }
    recipes = {name: T.Compose([*own, *_TO_NET]) for name, own in steps.items()}
    trivial = T.TrivialAugmentWide(interpolation=T.InterpolationMode.BILINEAR)
    recipes["torchvision_reference"] = T.Compose([*steps["resized_crop_flip"], trivial, *_TO_NET, T.RandomErasing(0.1)])
    recipes["timm_reference"] = timm.data.create_transform(
        SIDE, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, re_mode="pixel"
    )
    return recipes


@functools.lru_cache(1)
def splits(overrides: tuple[str, ...]) -> Data:
    settings = settings_of(*overrides).data
    return load(read(settings), settings)


def _pictures(images: np.ndarray) -> list[Image.Image]:
    return [Image.fromarray(image.transpose(1, 2, 0).squeeze()).convert("RGB") for image in images]


def _fine_tune(transform: Callable[[Image.Image], torch.Tensor], data: Data) -> torch.nn.Module:
    images, labels = _pictures(data.train.images), torch.from_numpy(data.train.labels)
    net = timm.create_model(PRETRAINED, pretrained=True, num_classes=len(data.classes)).to(
        memory_format=torch.channels_last
    )
    optimizer = torch.optim.AdamW(net.parameters(), 1e-3, fused=True)
    steps = math.ceil(len(images) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, EPOCHS * steps, pct_start=0.1, cycle_momentum=False)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).tensor_split(steps):
            inputs = torch.stack([transform(images[index]) for index in batch])
            with torch.autocast("cpu"):
                logits = net(inputs.contiguous(memory_format=torch.channels_last))
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits.float(), labels[batch]).backward()
            optimizer.step()
            schedule.step()
    return net.eval()


@torch.no_grad()
def _logits(net: torch.nn.Module, images: np.ndarray) -> np.ndarray:
    inputs = T.Normalize(_MEAN, _STD)(torch.from_numpy(images).expand(-1, 3, -1, -1) / 255)
    with torch.autocast("cpu"):
        parts = [net(part.contiguous(memory_format=torch.channels_last)) for part in inputs.split(BATCH)]
    return torch.cat(parts).float().numpy()


def plain_loop(overrides: tuple[str, ...], entry: str | augsearch.Policy, seed: int, kept: Path) -> dict[str, Any]:
    """Validation logits and right test answers. They are `kept`, so the benchmark can stop and start again."""
    if not kept.exists():
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        data = splits(overrides)
        transform = (
            stock_recipes()[entry]
            if isinstance(entry, str)
            else T.Compose([augsearch.PolicyTransform(entry), *_TO_NET])
        )
        with seeded(seed):
            net = _fine_tune(transform, data)
        right = _logits(net, data.test.images).argmax(1) == data.test.labels
        np.savez_compressed(kept, val=_logits(net, data.val.images), right=right)
    with np.load(kept) as saved:
        return dict(saved)


def recipe_trainings(task: str, overrides: tuple[str, ...], scratch: Path) -> dict[str, list[dict[str, Any]]]:
    """Every recipe trains on the first seed, and those with the best test accuracy there on the others too."""

    def train(name: str, seed: int) -> dict[str, Any]:
        return plain_loop(overrides, name, seed, scratch / f"{task}-{name}-{seed}.npz")

    found = {name: [train(name, TRAINING_SEEDS[0])] for name in stock_recipes()}
    for name in sorted(found, key=lambda name: -found[name][0]["right"].mean())[:CONTENDERS]:
        found[name] += [train(name, seed) for seed in TRAINING_SEEDS[1:]]
    return found


def _search(overrides: tuple[str, ...], folder: Path) -> Any:
    """With the defaults, and so with the budget that a dear child gets unasked."""
    own = [f"seed={SEARCH_SEED}", "verdict.seeds=0", "executor=inline", "search.resume=true"]
    return search_quietly([*overrides, *CHILD, *own, f"hydra.run.dir={folder}"])


def _real_trainings(folder: Path, searched_on: str) -> float:
    """The cost of the search and play-off in real children, by its plan's timings, which other load cannot change."""
    plan = json.loads((folder / "run.json").read_text())["plan"]
    estimate = plan["estimate"]
    real = [line for line in lines(folder / "retrains.jsonl") if line["stage"] == "playoff"]
    later = sum(not line["name"].startswith("extras") for line in real) - len(plan["recipes"])
    return later + (estimate["stages"]["check"] + estimate["searches"][searched_on]) / estimate["training"]


def compare(task: str, overrides: tuple[str, ...], scratch: Path) -> tuple[list[object], float]:
    """A row of the table, and the change in error."""
    torch.set_flush_denormal(True)
    recipes = {name: [o["right"] for o in own] for name, own in recipe_trainings(task, overrides, scratch).items()}
    rival = max((name for name in recipes if len(recipes[name]) > 1), key=lambda name: np.mean(recipes[name]))
    found = _search(overrides, scratch / f"{task}-search")
    source, theirs = found.summary["policy_source"], recipes[rival]
    entry, name = (found.policy, "policy") if source == "search" else (source, source)
    ours = [plain_loop(overrides, entry, s, scratch / f"{task}-{name}-{s}.npz")["right"] for s in TRAINING_SEEDS]
    gain = over_seeds_and_images(np.subtract(ours, theirs, dtype=float), np.full(len(ours[0]), 1 / len(ours[0])))
    change = float((1 - np.mean(ours)) / (1 - np.mean(theirs)) - 1)
    scores = f"{np.mean(theirs):.2%}", f"{np.mean(ours):.2%}", f"{100 * gain.mean:+.2f} ± {100 * gain.margin:.2f}"
    searched_on = found.summary["proxy"]["used"] or "child"
    run = searched_on, found.summary["winner"], f"{_real_trainings(found.run_dir, searched_on):.0f}"
    return [task, f"{np.mean(recipes['none']):.2%}", rival, *scores, f"{change:+.1%}", *run], change


def run(data: Path, fashion: Path, scratch: Path, jobs: int) -> None:
    every = tasks(data, fashion, scratch)
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        rows, changes = zip(*pool.map(compare, every, every.values(), [scratch] * len(every)), strict=True)
    heading = ["task", "none", "rival", "its accuracy", "ours", "gain", "error", "searched on", "winner", "trainings"]
    show("Fine-tuning", [heading, *rows, ["mean", *[""] * 5, f"{fmean(changes):+.1%}", "", "", ""]])
