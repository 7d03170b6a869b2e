"""Children per minute, beside the plain loop that one would write without augsearch."""

import json
import multiprocessing
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from common import command, lines, settings_of, show
from plain_loop import PlainLoop
from scipy.stats import spearmanr
from torch.nn.functional import cross_entropy

from augsearch.child.fast.lanes.net import LaneNet
from augsearch.child.fast.packs import TorchNet
from augsearch.child.nets import NETS
from augsearch.cores import usable_cores

SEARCH_ONLY = ["search.finalists=0", "verdict.seeds=0", "search.trial_cost=1"]  # whole children
EPOCHS, BATCH = 20, 64


def search_rate(folder: Path, trials: int, *overrides: str) -> float:
    """Children per minute in the search stage of the command, with the controller and the waits between rounds."""
    command("search", f"hydra.run.dir={folder}", f"search.trials={trials}", *SEARCH_ONLY, *overrides)
    return 60 * trials / json.loads((folder / "run.json").read_text())["seconds"]["search"]


def bare_steps(kernels: bool) -> float:
    """Images per second of one core that does nothing but the default child's training steps."""
    torch.set_num_threads(1)
    net, shape = NETS["convnet"]((1, 28, 28), 10), (1, 28, 28)
    settings = settings_of("child.mean=[0.1]", "child.std=[0.3]").child
    model = LaneNet(net, settings, shape, BATCH) if kernels else TorchNet(net, settings, True)
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], fused=True)
    images, labels = torch.randint(256, (BATCH, *shape), dtype=torch.uint8), torch.randint(10, (BATCH,))
    for steps in (100, 2000):  # the first run warms up
        start = time.perf_counter()
        for _ in range(steps):
            cross_entropy(model(images), labels).backward()
            optimizer.step()
            optimizer.zero_grad()
    return BATCH * steps / (time.perf_counter() - start)


def run_on_cpu(scratch: Path) -> None:
    cores, cpu = usable_cores(), "trainer.accelerator=cpu"
    plain, setting = PlainLoop("lenet").best()
    lenet = {
        space: search_rate(scratch / space, 64, cpu, "child=lenet", f"space={space}")
        for space in ("wide", "autoaugment")
    }
    default = search_rate(scratch / "default", 64, cpu)
    plain_path = search_rate(scratch / "plain path", 32, cpu, "child.compiled=false")
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        ours, eager = (sum(pool.map(bare_steps, [kernels] * cores)) for kernels in (True, False))
    one, two = (search_rate(scratch / f"{n}", 48, cpu, f"executor.workers={n}") for n in (1, 2))
    ray = search_rate(scratch / "ray", 64, cpu, "executor=ray")
    images = default / 60 * EPOCHS * 1024  # 16 full batches an epoch
    seconds = json.loads((scratch / "default" / "run.json").read_text())["seconds"]
    rows = [
        ("LeNet, plain loop", f"{plain:.1f} children/min", setting),
        *((f"LeNet, space={s}", f"{rate:.0f} children/min", f"{rate / plain:.1f}x") for s, rate in lenet.items()),
        ("default search", f"{default:.0f} children/min", f"{images:,.0f} images/s"),
        ("  of bare steps with our kernels", f"{images / ours:.0%}", f"{ours:,.0f} images/s"),
        ("  of bare steps with torch's", f"{images / eager:.0%}", f"{eager:,.0f} images/s"),
        (
            "  controller's share of the search",
            f"{seconds['controller'] / seconds['search']:.1%}",
            "",
        ),
        ("the plain Lightning path", f"{plain_path:.0f} children/min", f"{plain_path / default:.0%} of the fast path"),
        ("two workers against one", f"{two / one:.2f}x", ""),
        ("Ray against local", f"{ray / default:.0%}", ""),
    ]
    show("Children on CPU: mnist_sample, 20 epochs, batches of 64", rows)


def run_on_gpu(scratch: Path) -> None:
    rows: list[Sequence[object]] = [("child", "plain loop", "its best setting", "ours", "ratio")]
    for net, trials, epochs in (("convnet", 192, EPOCHS), ("wrn40_2", 64, 5)):
        plain, setting = PlainLoop(net, epochs=epochs, device="cuda").best()
        ours = search_rate(scratch / net, trials, f"child={net}", f"child.epochs={epochs}")
        rows.append((f"{net}, {epochs} epochs", f"{plain:.1f}", setting, f"{ours:.0f}", f"{ours / plain:.1f}x"))
    show("Children per minute on the GPU: mnist_sample, batches of 64", rows)


def precision(scratch: Path) -> None:
    """The same policies and seeds on the fast path and in plain float32.

    Training magnifies any rounding, so the yardstick is plain float32 with its rate changed by 0.01%.
    """
    plain = ["trainer.precision=32-true", "child.compiled=false"]
    rows = [("child", "policies", "fast path: rank correlation, mean gap in reward", "yardstick")]
    for net, trials, rate, epochs in (("convnet", 32, 0.01, 20), ("wrn40_2", 12, 0.003, 3)):
        fast = [] if net == "convnet" else ["trainer.precision=bf16-mixed"]
        common = [
            *SEARCH_ONLY,
            "controller=random",
            f"search.trials={trials}",
            f"child={net}",
            f"child.epochs={epochs}",
        ]
        rewards = []
        for name, extra in (("plain", plain), ("fast", fast), ("nudged", [*plain, f"child.lr={rate * 1.0001}"])):
            command("search", f"hydra.run.dir={scratch / net / name}", *common, "data.val_size=1000", *extra)
            rewards.append([trial["reward"] for trial in lines(scratch / net / name / "trials.jsonl")])
        cells = [
            f"{spearmanr(rewards[0], r).statistic:.3f}, {np.abs(np.subtract(rewards[0], r)).mean():.4f}"
            for r in rewards[1:]
        ]
        rows.append((net, str(trials), cells[0], cells[1]))
    show("Rankings against plain float32", rows)
