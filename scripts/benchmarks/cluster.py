"""How busy many workers would be, simulated from the trial and controller times of a real run."""

import heapq
import json
from pathlib import Path

import numpy as np
from children import SEARCH_ONLY
from common import command, lines, show

from augsearch.config.compose import compose


def busy(times: np.ndarray, thinking: float, workers: int, size: int, overlap: int, trials: int) -> float:
    """The loop's rule: a round is asked for once the round `overlap + 1` before it has been told.

    While the controller thinks, no trial is handed out, not even a queued one.
    """
    durations = np.random.default_rng(0).choice(times, trials)
    free, ends = [0.0] * workers, []  # type: ignore[var-annotated]
    pauses: list[float] = []  # when each spell of thinking began
    for number, start in enumerate(range(0, trials, size)):
        told = ends[number - overlap - 1] if number > overlap else 0.0
        pauses.append(max(told, pauses[-1] + thinking) if pauses else 0.0)
        ends.append(0.0)
        for duration in durations[start : start + size]:
            begin = max(heapq.heappop(free), pauses[-1] + thinking * (number > overlap))
            # Later spells are known for as many rounds as overlap.
            for end in sorted(ends[max(0, number - overlap) : number]):
                begin = end + thinking if end <= begin < end + thinking else begin
            heapq.heappush(free, begin + duration)
            ends[-1] = max(ends[-1], begin + duration)
    return float(durations.sum() / (workers * max(free)))


def run(scratch: Path) -> None:
    rows: list[list[object]] = [["child", "setting", "seconds a trial", "8 workers", "64", "512"]]
    for child, scale in (("convnet", ["search.trials=384"]), ("wrn40_2", ["search.trials=8", "child.epochs=2"])):
        folder = scratch / child
        command("search", f"hydra.run.dir={folder}", f"child={child}", *SEARCH_ONLY, *scale)
        times = np.array([trial["seconds"] for trial in lines(folder / "trials.jsonl")[2:]])
        if child == "convnet":
            thinking = json.loads((folder / "run.json").read_text())["seconds"]["controller"] / (384 / 16)
        for setting in ([], ["+experiment=cluster"]):
            settings = compose(setting)[0]
            shape = settings.controller.m, settings.search.overlap, settings.search.trials
            shares = [f"{busy(times, thinking, workers, *shape):.0%}" for workers in (8, 64, 512)]
            rows.append([child, *(setting or ["default"]), f"{times.mean():.1f}", *shares])
    show(f"Share of time that workers train, with {thinking:.2f} s for the controller each round", rows)
