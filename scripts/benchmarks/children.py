"""Children per minute, beside the plain loop that one would write without augsearch."""

import itertools
import json
import multiprocessing
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import command, count_lines, launch, lines, settings_of, show
from PIL import Image
from scipy.stats import spearmanr
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from augsearch.child.fast.lanes.net import LaneNet
from augsearch.child.fast.packs import TorchNet
from augsearch.child.nets import NETS
from augsearch.cores import usable_cores
from augsearch.data.dataset import Data
from augsearch.data.load import load
from augsearch.data.readers.choose import read

SEARCH_ONLY = ["search.finalists=0", "verdict.seeds=0", "search.trial_cost=1"]  # whole children
EPOCHS, BATCH = 20, 64


class Pictures(Dataset[Any]):
    def __init__(self, data: Data) -> None:
        self.images = [Image.fromarray(image.transpose(1, 2, 0).squeeze()) for image in data.train.images]
        self.labels = data.train.labels.tolist()
        self.transform = v2.Compose([v2.AutoAugment(v2.AutoAugmentPolicy.CIFAR10), v2.PILToTensor()])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(self.images[index]), self.labels[index]


def plain_child(data: Data, net_name: str, device: str, threads: int, workers: int, epochs: int) -> float:
    """Seconds for one child: a torchvision transform on PIL images, a DataLoader and an eager loop."""
    torch.set_num_threads(threads)
    start = time.perf_counter()
    options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": device == "cuda"}
    loader = DataLoader(Pictures(data), BATCH, shuffle=True, **options)  # type: ignore[arg-type]
    net = NETS[net_name](data.shape, len(data.classes)).to(device)
    optimizer = torch.optim.AdamW(net.parameters(), 0.003)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.003, epochs * len(loader))
    for _ in range(epochs):
        for images, labels in loader:
            optimizer.zero_grad()
            logits = net(images.to(device, non_blocking=True) / 255)
            cross_entropy(logits, labels.to(device, non_blocking=True)).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        batches = torch.from_numpy(data.val.images).to(device).split(256)
        torch.cat([net.eval()(batch / 255).argmax(1) for batch in batches]).cpu()
    return time.perf_counter() - start


def best_plain(net: str, device: str, options: Sequence[tuple[int, int]], epochs: int = EPOCHS) -> tuple[float, str]:
    """Children per minute at the best (threads, workers): each is tried once, and the best twice more."""
    settings = settings_of().data
    child = partial(plain_child, load(read(settings), settings), net, device)
    child(1, 0, 1)  # warms up
    seconds = {option: child(*option, epochs) for option in options}
    threads, workers = best = min(seconds, key=seconds.__getitem__)
    fastest = min(seconds[best], child(*best, epochs), child(*best, epochs))
    return 60 / fastest, f"{threads} thread(s), {workers} DataLoader workers"


def search_rate(folder: Path, trials: int, *overrides: str) -> float:
    """Children per minute through the command, from the end of its first 32 trials to the end of its last."""
    process = launch("search", f"hydra.run.dir={folder}", f"search.trials={trials}", *SEARCH_ONLY, *overrides)
    marks = []
    for count in (32, trials):
        while (done := count_lines(folder / "trials.jsonl")) < count:
            if process.poll():
                raise RuntimeError(f"The search with {overrides} failed.")
            time.sleep(0.02)
        marks.append((time.perf_counter(), done))
    process.wait()
    return 60 * (marks[1][1] - marks[0][1]) / (marks[1][0] - marks[0][0])


def bare_steps(kernels: bool) -> float:
    """Images per second of one core that does nothing but the default child's training steps."""
    torch.set_num_threads(1)
    net, shape = NETS["convnet"]((1, 28, 28), 10), (1, 28, 28)
    settings = settings_of("child.mean=[0.1]", "child.std=[0.3]").child
    model = LaneNet(net, settings, shape, BATCH) if kernels else TorchNet(net, settings, True)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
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
    counts = sorted({1, cores // 2 or 1, cores})
    plain, setting = best_plain("lenet", "cpu", list(itertools.product(counts, [0, *counts])))
    lenet = {
        space: search_rate(scratch / space, 128, cpu, "child=lenet", f"space={space}")
        for space in ("wide", "autoaugment")
    }
    default = search_rate(scratch / "default", 128, cpu)
    plain_path = search_rate(scratch / "plain path", 64, cpu, "child.compiled=false")
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        ours, eager = (sum(pool.map(bare_steps, [kernels] * cores)) for kernels in (True, False))
    one, two = (search_rate(scratch / f"{n}", 96, cpu, f"executor.workers={n}") for n in (1, 2))
    ray = search_rate(scratch / "ray", 128, cpu, "executor=ray")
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
    options = [(1, workers) for workers in sorted({usable_cores() // 4, usable_cores() // 2, usable_cores() - 2})]
    rows: list[Sequence[object]] = [("child", "plain loop", "its best setting", "ours", "ratio")]
    for net, trials, epochs in (("convnet", 192, EPOCHS), ("wrn40_2", 64, 5)):
        plain, setting = best_plain(net, "cuda", options, epochs)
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
