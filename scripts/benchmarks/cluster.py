"""How busy many workers would be, simulated from the trial and controller times of a real run."""

import heapq
from pathlib import Path

import numpy as np
import torch
from children import SEARCH_ONLY
from common import command, lines, settings_of, show, timed
from threadpoolctl import threadpool_limits

from augsearch.config.schema.run import Settings
from augsearch.controllers.model_based import ModelBased
from augsearch.spaces.wide import WideSpace


def busy(times: np.ndarray, controller_seconds: float, workers: int, size: int, overlap: int, trials: int) -> float:
    """The loop's rule: a round is asked for once the round `overlap + 1` before it has been told.

    While the controller thinks, no trial is handed out, not even a queued one.
    """
    durations = np.random.default_rng(0).choice(times, trials)
    free, ends = [0.0] * workers, []  # type: ignore[var-annotated]
    pauses: list[float] = []  # when each spell of controller_seconds began
    for number, start in enumerate(range(0, trials, size)):
        told = ends[number - overlap - 1] if number > overlap else 0.0
        pauses.append(max(told, pauses[-1] + controller_seconds) if pauses else 0.0)
        ends.append(0.0)
        for duration in durations[start : start + size]:
            begin = max(heapq.heappop(free), pauses[-1] + controller_seconds * (number > overlap))
            # Later spells are known for as many rounds as overlap.
            for end in sorted(ends[max(0, number - overlap) : number]):
                begin = end + controller_seconds if end <= begin < end + controller_seconds else begin
            heapq.heappush(free, begin + duration)
            ends[-1] = max(ends[-1], begin + duration)
    return float(durations.sum() / (workers * max(free)))


def controller_seconds(settings: Settings, rewards: np.ndarray) -> float:
    """Seconds that the real controller takes over a round of this size, once its memory is full."""
    torch.set_num_threads(1)
    controller = ModelBased(
        WideSpace(settings.space, (1, 28, 28)), settings.controller, 0, **settings.controller.arguments
    )
    generator, size = np.random.default_rng(0), settings.controller.m

    def one_round() -> None:
        choices = controller.ask(size)
        controller.preferences()
        controller.tell(choices, generator.choice(rewards, size))

    with threadpool_limits(1):
        return [timed(one_round) for _ in range(2 + min(settings.search.trials, controller.memory) // size)][-1]


def run(scratch: Path) -> None:
    rows: list[list[object]] = [
        ["child", "seconds a trial", "setting", "controller, a round", "8 workers", "64", "512"]
    ]
    for child, scale in (("convnet", ["search.trials=64"]), ("wrn40_2", ["search.trials=8", "child.epochs=2"])):
        command("search", f"hydra.run.dir={scratch / child}", f"child={child}", *SEARCH_ONLY, *scale)
        times, rewards = np.array([(t["seconds"], t["reward"]) for t in lines(scratch / child / "trials.jsonl")[2:]]).T
        for setting in ([], ["+experiment=cluster"]):
            settings = settings_of(*setting)
            pause = controller_seconds(settings, rewards)
            shape = settings.controller.m, settings.search.overlap, settings.search.trials
            shares = [f"{busy(times, pause, workers, *shape):.0%}" for workers in (8, 64, 512)]
            rows.append([child, f"{times.mean():.1f}", *(setting or ["default"]), f"{pause:.2f} s", *shares])
    show("Share of time that workers train", rows)
