"""How soon does a run have the quality that the plain loop with random search has after 256 trials?

That loop's time is 256 times that of one of its children, and our own children pick its policy.
"""

from pathlib import Path

import numpy as np
import quality
from common import command, show
from contest import FIRST_SEARCH_SEED, Contest
from plain_loop import PlainLoop

from augsearch import Policy

_TRIALS = 256
_RANDOM = ["controller=random", "space=autoaugment", "search.reward=accuracy", "search.trial_cost=1"]
_NO_PLAYOFF = ["search.finalists=0"]
# From the shortest on. The first that is as good ends the race.
_OURS = {
    "16 trials, the best as it is": ["search.trials=16", *_NO_PLAYOFF],
    "48 trials, the best as it is": ["search.trials=48", *_NO_PLAYOFF],
    "the defaults": ["search.extras=[]"],
}


def _searched(contest: Contest, entry: str, overrides: list[str], searches: int) -> tuple[float, float]:
    """The mean seconds of the command, and the mean test accuracy of its policies."""
    seconds, scores = [], []
    for seed in range(FIRST_SEARCH_SEED, FIRST_SEARCH_SEED + searches):
        name = f"{entry}-{seed}"
        folder = contest.scratch / f"{contest.name}-{name}"
        own = f"seed={seed}", "verdict.seeds=0", f"hydra.run.dir={folder}"
        seconds.append(command("search", *contest.overrides, *overrides, *own))
        scores.append(contest.score(contest.values(name, Policy.load(folder / "policy.json"))))
    return float(np.mean(seconds)), float(np.mean(scores))


def run(data: Path, fashion: Path, scratch: Path, searches: int) -> None:
    tasks = {"digits": [], "EuroSAT": quality.tasks(data, fashion, scratch)["EuroSAT"]}
    command("search", "search.dry_run=true")  # compiles the kernels
    rows = [("task", "search", "seconds", "test accuracy", "sooner")]
    for task, overrides in tasks.items():
        contest = Contest(task, overrides, scratch)
        _, wanted = _searched(contest, "random", [*_RANDOM, *_NO_PLAYOFF, f"search.trials={_TRIALS}"], searches)
        plain = 60 * _TRIALS / PlainLoop("convnet", overrides).best()[0]
        rows.append((task, f"the plain loop, {_TRIALS} trials", f"{plain:.0f}", f"{wanted:.2%}", ""))
        for number, (name, own) in enumerate(_OURS.items()):
            seconds, score = _searched(contest, f"ours{number}", own, searches)
            rows.append((task, name, f"{seconds:.1f}", f"{score:.2%}", f"{plain / seconds:.0f}x"))
            if score >= wanted:
                break
    show("Time to the quality of random search", rows)
