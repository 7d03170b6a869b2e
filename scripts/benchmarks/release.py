"""A default run on 400 photos of 64 px, beside the same run of an earlier release."""

import os
import subprocess
from pathlib import Path

import numpy as np
from common import COMMAND, show, timed, unpacked
from contest import FIRST_SEARCH_SEED, Contest, prepared

from augsearch import Policy

_SPLITS = ["data.train_size=400", "data.val_size=400", "data.image_size=64"]


def _as_arrays(overrides: list[str], file: Path) -> list[str]:
    """So that both releases get the very same splits."""
    data, arrays = prepared([*overrides, *_SPLITS]).data, {}
    for name, split in {"train": data.train, "val": data.val, "test": data.test}.items():
        arrays |= {f"{name}_images": split.images.transpose(0, 2, 3, 1), f"{name}_labels": split.labels}
    np.savez(file, **arrays)
    return ["data=npz", f"data.path='{file}'"]


def _scenes(data: Path, scratch: Path) -> Path:
    """A table of the photos that have one label."""
    folder = unpacked(data, "scenes", scratch)
    heading, *rows = (line.split(",") for line in (folder / "miml_labels_1.csv").read_text().splitlines())
    lines = [f"{name},{heading[1 + flags.index('1')]}" for name, *flags in rows if flags.count("1") == 1]
    (folder / "single.csv").write_text("\n".join(["path,label", *lines]))
    return folder / "single.csv"


def _search(source: Path | None, *overrides: str) -> float:
    """Seconds, with the package in the folder `source`, or else today's."""
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    return timed(
        lambda: subprocess.run([*COMMAND, "search", *overrides], env=environment, check=True, capture_output=True)
    )


def run(data: Path, earlier: Path, scratch: Path) -> None:
    sets = {
        "scenes": ["data=csv", f"data.path='{_scenes(data, scratch)}'", "data.test_size=700"],
        "EuroSAT": ["data=folder", f"data.path='{unpacked(data, 'eurosat-6k', scratch)}'", "data.test_size=2000"],
    }
    releases = {"earlier": earlier, "today": None}
    rows = [("set", "seconds then", "now", "sooner", "accuracy then", "now", "gain in points")]
    for name, source in sets.items():
        contest = Contest(name, _as_arrays(source, scratch / f"{name}.npz"), scratch)
        seconds, values = [], []
        for release, package in releases.items():
            folder, own = scratch / f"{name}-{release}", [*contest.overrides, f"seed={FIRST_SEARCH_SEED}"]
            brief = ["search.trials=2", "search.finalists=0", "verdict.seeds=0", "child.epochs=1"]
            _search(package, *own, *brief, f"hydra.run.dir={folder}-warm")  # compiles the kernels
            seconds.append(_search(package, *own, f"hydra.run.dir={folder}"))
            values.append(contest.values(release, Policy.load(folder / "policy.json").plain))
        gain, margin = contest.gain(values[1][None], values[0])
        times = *(f"{own:.0f}" for own in seconds), f"{seconds[0] / seconds[1]:.1f}x"
        scores = *(f"{contest.score(own):.2%}" for own in values), f"{100 * gain:+.2f} ± {100 * margin:.2f}"
        rows.append((name, *times, *scores))
        print(*rows[-1], sep="  ", flush=True)  # each takes minutes
    show("A default run against the earlier release", rows)
