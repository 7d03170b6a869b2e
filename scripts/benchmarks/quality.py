"""Does a default search beat the best stock recipe, when the final training is four times as long as the search's?"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from common import show, unpacked
from contest import Contest, in_parallel

from augsearch import Policy
from augsearch.policy.extras import Mix, View

EPOCHS = {"Fashion-MNIST": 20, "EuroSAT": 20, "CIFAR-10": 15, "steel": 47, "BreastMNIST": 27, "MNIST": 30}
LONGER = 4
MEANS = {"the first three": 3, "the five without MNIST": 5}
# As torchvision's and timm's references mix, and as is often done with small sets.
_STOCK_MIXES = {"mixup": Mix("mixup", 0.2), "cutmix": Mix("cutmix", 1.0), "half-mixup": Mix("mixup", 0.8, 0.5)}


def tasks(data: Path, fashion: Path, scratch: Path) -> dict[str, list[str]]:
    def source(kind: str, path: Path, *sizes: object) -> list[str]:
        named = [f"data.{split}_size={size}" for split, size in zip(("train", "val", "test"), sizes, strict=False)]
        return [f"data={kind}", f"data.path='{path}'", *named]

    def folder(archive: str, *sizes: object) -> list[str]:
        return source("folder", unpacked(data, archive, scratch), *sizes)

    sources = [
        source("idx", fashion, 1000, 2000, 5000),
        [*folder("eurosat-6k", 1000, 2000, 3000), "data.image_size=32"],
        [*folder("cifar10-10k", 2000, 2000), "data.image_size=32"],
        folder("steel", 180, 400, 1200),
        source("npz", data / "breastmnist.npz"),
        source("idx", data / "mnist-t10k", 512, 2000, 5000),
    ]
    return {name: [*own, f"child.epochs={EPOCHS[name]}"] for name, own in zip(EPOCHS, sources, strict=True)}


class Row(NamedTuple):
    cells: list[object]
    change: float


def _row(contest: Contest, rival: str, ours: np.ndarray, theirs: np.ndarray, last: str) -> Row:
    gain, margin = contest.gain(ours, theirs)
    change, each = contest.change(ours, theirs), ", ".join(f"{contest.score(values):.2%}" for values in ours)
    figures = f"{contest.score(theirs):.2%}", each, f"{100 * gain:+.2f} ± {100 * margin:.2f}", f"{change:+.1%}"
    return Row([contest.name, rival, *figures, last], change)


def rival_with_extras(contest: Contest, rival: str) -> tuple[str, np.ndarray]:
    """Its best mixing, and a mirrored view where that helps, both with hindsight."""
    recipe, mirror = contest.recipe(rival), (View(mirror=True),)
    mixes = {f"{rival}+{name}": replace(recipe, mix=mix) for name, mix in _STOCK_MIXES.items()}
    entries = {name: replace(policy, views=mirror) for name, policy in ({rival: recipe} | mixes).items()}
    name = contest.best(entries, contenders=1)
    found = {rival: contest.values(rival, recipe), name: contest.values(name, replace(entries[name], views=()))}
    found[f"{name}+mirror"] = contest.values(name, entries[name])
    return min(found.items(), key=lambda item: contest.error(item[1]))


def _with_extras(contest: Contest, entry: str, policy: Policy) -> np.ndarray:
    return contest.values(f"{entry}+mix" if policy.mix else entry, policy)


def contest_on(name: str, overrides: list[str], scratch: Path) -> Contest:
    return Contest(name, [*overrides, f"verdict.epochs={LONGER * EPOCHS[name]}"], scratch)


def compare(name: str, overrides: list[str], scratch: Path, searches: int) -> tuple[Row, Row]:
    contest = contest_on(name, overrides, scratch)
    found = dict(map(contest.searched, range(searches)))
    whole = np.array([_with_extras(contest, entry, policy) for entry, policy in found.items()])
    plain = np.array([contest.values(entry, policy.plain) for entry, policy in found.items()])
    rival = contest.rival()
    strongest, theirs = rival_with_extras(contest, rival)
    steps = ", ".join(str(len(list(policy.steps()))) for policy in found.values())
    extras = ", ".join(f"{p.mix.kind if p.mix else 'none'}/{1 + len(p.views)}" for p in found.values())
    alone = _row(contest, rival, plain, contest.values(rival, contest.recipe(rival)), steps)
    return alone, _row(contest, strongest, whole, theirs, extras)


def run(data: Path, fashion: Path, scratch: Path, jobs: int, searches: int) -> None:
    every = tasks(data, fashion, scratch)
    found = in_parallel(jobs, partial(compare, scratch=scratch, searches=searches), every, every.values())
    tables = {"The policy alone": "steps", "With both extras": "mixing/views"}
    for (title, last), rows in zip(tables.items(), zip(*found, strict=True), strict=True):
        heading = ["task", "rival", "its accuracy", "each search", "gain in points", "error", last]
        means = [[name, *[""] * 4, f"{fmean(row.change for row in rows[:n]):+.1%}", ""] for name, n in MEANS.items()]
        show(title, [heading, *(row.cells for row in rows), *means])
