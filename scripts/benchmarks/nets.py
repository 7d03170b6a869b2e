"""Children per minute for the nets that users train, beside the plain loop. All train in full."""

import os
from pathlib import Path

from children import search_rate
from common import PRETRAINED, show, unpacked
from plain_loop import PlainLoop


def run(data: Path, scratch: Path) -> None:
    def folder(archive: str, *sizes: str) -> list[str]:
        return ["data=folder", f"data.path='{unpacked(data, archive, scratch)}'", *(f"data.{own}" for own in sizes)]

    cells = folder("wbc", "train_size=100", "val_size=50")
    steel = folder("steel", "train_size=180", "val_size=180", "image_size=96")
    # The loop, our child, and how many of ours are timed.
    contests = {
        "convnet, digits": (PlainLoop("convnet"), [], 96),
        "unet, blood cells": (PlainLoop("unet", cells, 32, 8), ["child=unet"], 16),
        "pretrained ResNet-18, steel": (
            PlainLoop(PRETRAINED, steel, 8, 32),
            ["child=timm", f"child.name={PRETRAINED}", "proxy=none"],
            8,
        ),
        "own LightningModule, digits": (PlainLoop("own"), ["child=custom", "child._target_=plain_loop.OwnModule"], 32),
    }
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    rows = [("child", "plain loop", "its best setting", "ours", "ratio")]
    for number, (name, (loop, child, trials)) in enumerate(contests.items()):
        plain, setting = loop.best()
        sizes = f"child.epochs={loop.epochs}", f"child.batch_size={loop.batch_size}", "trainer.accelerator=cpu"
        ours = search_rate(scratch / str(number), trials, *loop.data_overrides, *child, *sizes)
        rows.append((name, f"{plain:.1f}", setting, f"{ours:.1f}", f"{ours / plain:.1f}x"))
        print(*rows[-1], sep="  ", flush=True)  # each takes minutes
    show("Children per minute", rows)
