"""A default run on 400 photos of 64 px, beside the same run of an earlier release."""

import os
import subprocess
from pathlib import Path

import numpy as np
from common import COMMAND, show, timed, unpacked
from contest import FIRST_SEARCH_SEED, Contest, prepared

from augsearch import Policy

_SPLITS = ["data.train_size=400", "data.val_size=400", "data.test_size=700", "data.image_size=64"]
_BRIEF = ["search.trials=2", "search.finalists=0", "verdict.seeds=0", "child.epochs=1"]


def _photos(data: Path, scratch: Path) -> list[str]:
    """The scenes that have one label. They are saved as arrays, so that both releases get the very same splits."""
    folder = unpacked(data, "scenes", scratch)
    heading, *rows = (line.split(",") for line in (folder / "miml_labels_1.csv").read_text().splitlines())
    lines = [f"{name},{heading[1 + flags.index('1')]}" for name, *flags in rows if flags.count("1") == 1]
    (folder / "single.csv").write_text("\n".join(["path,label", *lines]))
    splits, arrays = prepared(["data=csv", f"data.path='{folder / 'single.csv'}'", *_SPLITS]).data, {}
    for name, split in {"train": splits.train, "val": splits.val, "test": splits.test}.items():
        arrays |= {f"{name}_images": split.images.transpose(0, 2, 3, 1), f"{name}_labels": split.labels}
    np.savez(scratch / "scenes.npz", **arrays)
    return ["data=npz", f"data.path='{scratch / 'scenes.npz'}'"]


def _search(source: Path | None, *overrides: str) -> float:
    """Seconds, with the package in the folder `source`, or else today's."""
    command, environment = (
        [*COMMAND, "search", *overrides],
        os.environ | ({"PYTHONPATH": str(source)} if source else {}),
    )
    return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))


def run(data: Path, earlier: Path, scratch: Path) -> None:
    contest, seconds, values = Contest("scenes", _photos(data, scratch), scratch), {}, {}
    overrides = [*contest.overrides, f"seed={FIRST_SEARCH_SEED}"]
    for release, source in {"earlier": earlier.absolute(), "today": None}.items():
        folder = scratch / release
        _search(source, *overrides, *_BRIEF, f"hydra.run.dir={folder}-warm")  # compiles the kernels
        seconds[release] = _search(source, *overrides, f"hydra.run.dir={folder}")
        values[release] = contest.values(release, Policy.load(folder / "policy.json").plain)
    gain, margin = contest.gain(values["today"][None], values["earlier"])
    rows = [(name, f"{seconds[name]:.0f} s", f"{contest.score(values[name]):.2%}") for name in seconds]
    rows.append(("", f"{seconds['earlier'] / seconds['today']:.1f}x", f"{100 * gain:+.2f} ± {100 * margin:.2f}"))
    show("A default run on photos, and its policy's test accuracy", rows)
