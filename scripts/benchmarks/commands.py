"""How long users wait for each command, and how much memory a run takes."""

import contextlib
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev

import psutil
from children import SEARCH_ONLY
from common import command, count_lines, launch, lines, search_quietly, show, timed

import augsearch
from augsearch.storage.journal import Journal


def watched(folder: Path, *overrides: str, shared_once: bool = False) -> Iterator[tuple[float, int, float]]:
    """Seconds, finished trials and gigabytes resident in all processes, as a search runs.

    Counting shared pages once needs Linux, and slows the run.
    """
    start, process = time.perf_counter(), launch("search", f"hydra.run.dir={folder}", *overrides)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            memory = sum(own.memory_full_info().pss if shared_once else own.memory_info().rss for own in family) / 1e9
            yield time.perf_counter() - start, count_lines(folder / "trials.jsonl"), memory
        time.sleep(0.2)
    if process.returncode:
        raise RuntimeError(f"The search with {overrides} failed.")


def enlarged(run: Path, folder: Path, trials: int) -> Path:
    """A copy of a run with its trials and rounds repeated, to time the report of a long one."""
    shutil.copytree(run, folder, ignore=shutil.ignore_patterns("trials.jsonl", "rounds.jsonl"))
    records, rounds = (list(Journal(run / name)) for name in ("trials.jsonl", "rounds.jsonl"))
    Journal(folder / "trials.jsonl").append(*(records[i % len(records)] | {"id": i} for i in range(trials)))
    Journal(folder / "rounds.jsonl").append(*(rounds[i % len(rounds)] | {"start": 16 * i} for i in range(trials // 16)))
    return folder


def run(scratch: Path) -> None:
    command("search", f"hydra.run.dir={scratch / 'warm'}", "search.trials=2", *SEARCH_ONLY)  # fills the caches
    folder = scratch / "default"
    samples = list(watched(folder))
    policy, summary = folder / "policy.json", json.loads((folder / "summary.json").read_text())
    large = scratch / "large.json"
    augsearch.Policy.join([augsearch.Policy.load(policy)] * 10).save(large)

    def evaluate(name: str, *overrides: str) -> float:
        return command("evaluate", f"policy={policy}", f"hydra.run.dir={scratch / name}", *overrides)

    def from_python(name: str, trials: int) -> float:
        overrides = [f"search.trials={trials}", f"hydra.run.dir={scratch / name}", *SEARCH_ONLY]
        return timed(lambda: search_quietly(overrides))

    seconds = {
        "the default run, with its verdict": samples[-1][0],
        "to the end of its first trial": next(at for at, trials, _ in samples if trials),
        "augsearch --help": command("--help"),
        "augsearch search --help": command("search", "--help"),
        "a config error": command("search", "child.epocs=3", check=False),
        "evaluate, 5 seeds": evaluate("five"),
        "evaluate, 50 seeds": evaluate("fifty", "verdict.seeds=50"),
        "augsearch.search, 16 trials": from_python("sixteen", 16),
        "augsearch.search, 160 trials": from_python("many", 160),
        "resume with nothing left to do, 16 trials": command("resume", scratch / "sixteen"),
        "resume with nothing left to do, 160 trials": command("resume", scratch / "many"),
        "report, 256 trials": command("report", enlarged(folder, scratch / "256", 256)),
        "report, 10,000 trials": command("report", enlarged(folder, scratch / "10000", 10_000)),
    }
    for target in ("torchvision", "albumentations"):
        for size, file in (("a policy", policy), ("ten joined", large)):
            seconds[f"export to {target}, {size}"] = command("export", file, "--to", target, "-o", scratch / "out")
    show("Seconds", [(name, f"{value:.1f}") for name, value in seconds.items()])
    print(f"\nPeak memory of the default run: {max(memory for *_, memory in samples):.2f} GB")
    if psutil.LINUX:
        once = max(memory for *_, memory in watched(scratch / "memory", shared_once=True))
        print(f"With shared pages counted once: {once:.2f} GB")
    print(f"Its verdict: {summary['sentence']}")


def learning(scratch: Path) -> None:
    rows = [("seed", "first quarter", "last quarter", "gain ± standard error")]
    for seed in range(3):
        overrides = ["controller=gru_reinforce", "space=autoaugment", f"seed={seed}", "search.trials=128"]
        overrides += SEARCH_ONLY
        command("search", f"hydra.run.dir={scratch / f'learning{seed}'}", *overrides)
        rewards = [trial["reward"] for trial in lines(scratch / f"learning{seed}" / "trials.jsonl")]
        first, last = rewards[:32], rewards[-32:]
        error = ((stdev(first) ** 2 + stdev(last) ** 2) / 32) ** 0.5
        rows.append(
            (str(seed), f"{fmean(first):.4f}", f"{fmean(last):.4f}", f"{fmean(last) - fmean(first):+.4f} ± {error:.4f}")
        )
    show("Mean reward over 128 trials of gru_reinforce in space=autoaugment", rows)
