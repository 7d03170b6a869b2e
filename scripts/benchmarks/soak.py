"""Kills a search again and again, and runs a long one. Exits with 1 if anything differs."""

import itertools
import json
import random
import signal
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from children import SEARCH_ONLY
from commands import watched
from common import command, count_lines, launch, lines, show

JOURNALS = ("trials.jsonl", "retrains.jsonl")
SMALL = ["data.train_size=256", "data.val_size=500", "data.test_size=500", "child.epochs=6", "trainer.accelerator=cpu"]


def results(folder: Path) -> dict[str, Any]:
    found: dict[str, Any] = {name: json.loads((folder / name).read_text()) for name in ("policy.json", "summary.json")}
    for name in JOURNALS:
        found[name] = sorted(json.dumps(line | {"seconds": 0, "checksum": 0}) for line in lines(folder / name))
    return found


def kills(scratch: Path, wanted: int) -> None:
    overrides, generator = [*SMALL, "search.trials=64", "search.overlap=1"], random.Random(0)
    command("search", f"hydra.run.dir={scratch / 'whole'}", *overrides)
    expected = results(scratch / "whole")
    children = sum(len(expected[name]) for name in JOURNALS)
    stages: dict[str, int] = dict.fromkeys(("start-up", "search", "play-off or verdict"), 0)
    runs = differences = orphans = 0
    while sum(stages.values()) < wanted:
        folder, runs = scratch / f"killed{runs}", runs + 1
        while not (folder / "report.html").exists():
            fresh = not (folder / "run.json").exists()
            process = launch(*(["search", f"hydra.run.dir={folder}", *overrides] if fresh else ["resume", folder]))
            # One kill in five comes during start-up, the others some way into the work that is left.
            done = sum(count_lines(folder / name) for name in JOURNALS)
            early, aim = generator.random() < 0.2, min(done + generator.randint(1, 24), children)
            while not early and process.poll() is None and sum(count_lines(folder / n) for n in JOURNALS) < aim:
                time.sleep(0.01)
            time.sleep(generator.uniform(0, 5 if early else 0.2))
            if done == children:  # only the summary is left, and it was already cut short once
                process.wait()
            if process.poll() is not None:
                if process.returncode:
                    sys.exit(f"A resumed run failed in {folder}.")
                break
            workers = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(generator.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
            process.wait()
            orphans += sum(w.status() != psutil.STATUS_ZOMBIE for w in psutil.wait_procs(workers, 3)[1])
            later = count_lines(folder / "trials.jsonl") == 64
            stages["start-up" if early else "play-off or verdict" if later else "search"] += 1
        differences += results(folder) != expected
    rows = [*((f"kills in {stage}", count) for stage, count in stages.items()), ("runs", runs)]
    show("Killed at random and resumed", [*rows, ("runs that differ", differences), ("workers left behind", orphans)])
    if differences or orphans:
        sys.exit(1)


def endurance(scratch: Path, trials: int) -> None:
    samples = np.array(list(watched(scratch / "long", *SMALL, *SEARCH_ONLY, f"search.trials={trials}")))
    marks = [samples[np.searchsorted(samples[:, 1], max(1, trials * fifth // 5))] for fifth in range(6)]
    rows = [
        (f"{a[1]:.0f} to {b[1]:.0f}", f"{1000 * (b[0] - a[0]) / (b[1] - a[1]):.0f} ms", f"{b[2]:.2f} GB")
        for a, b in itertools.pairwise(marks)
    ]
    show(f"{trials:,} trials", [("trials", "wall time for each", "memory"), *rows])
