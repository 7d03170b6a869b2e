"""Does a default search beat the best stock recipe on masks, several labels and numbers?"""

from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from common import show, unpacked
from contest import Contest, in_parallel


def sets(data: Path, scratch: Path) -> dict[str, list[str]]:
    def source(kind: str, archive: str, table: str = "") -> list[str]:
        return [f"data={kind}", f"data.path='{unpacked(data, archive, scratch) / table}'"]

    def sizes(train: int, val: int, test: int) -> list[str]:
        return [f"data.train_size={train}", f"data.val_size={val}", f"data.test_size={test}"]

    return {
        "CamVid": [*source("folder", "camvid"), "data.ignore_index=11", "data.train_size=100"],
        "wbc": [*source("folder", "wbc"), *sizes(30, 60, 200)],
        "membrane": source("folder", "membrane"),
        "scenes": [*source("csv", "scenes", "miml_labels_1.csv"), *sizes(600, 400, 950)],
        "elpv": [*source("csv", "elpv", "labels.csv"), "task=regression", *sizes(600, 500, 1200)],
    }


def compare(name: str, overrides: list[str], scratch: Path, searches: int) -> tuple[list[object], float]:
    """A row of the table, and the change in error."""
    contest = Contest(name, [*overrides, "search.extras=[]"], scratch)
    ours = np.array([contest.values(*contest.searched(number)) for number in range(searches)])
    rival = contest.rival()
    none, theirs = (contest.values(recipe, contest.recipe(recipe)) for recipe in ("none", rival))
    scores = [f"{contest.score(values):.4f}" for values in (none, theirs)]
    each = ", ".join(f"{contest.score(values):.4f}" for values in ours)
    gain, change = "{:+.4f} ± {:.4f}".format(*contest.gain(ours, theirs)), contest.change(ours, theirs)
    return [name, contest.task.metric, rival, *scores, each, gain, f"{change:+.1%}"], change


def run(data: Path, scratch: Path, jobs: int, searches: int) -> None:
    every = sets(data, scratch)
    found = in_parallel(jobs, partial(compare, scratch=scratch, searches=searches), every, every.values())
    rows, changes = zip(*found, strict=True)
    heading = ["set", "metric", "rival", "none", "the rival", "each search", "gain", "error"]
    show("Other tasks", [heading, *rows, ["mean", *[""] * 6, f"{fmean(changes):+.1%}"]])
