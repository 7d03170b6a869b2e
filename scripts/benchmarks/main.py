"""Prints the tables of docs/benchmarks.md. Run it on an idle machine."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import augment
import budgets
import children
import cluster
import commands
import controllers
import copies
import features
import finetuning
import loading
import nets
import other_tasks
import quality
import race
import release
import shifts
import soak
import stand_ins
import surrogate
import torch
from common import machine

_NEEDS = {
    **dict.fromkeys(
        ("quality", "shifts", "controllers", "copies", "finetuning", "stand-ins", "race"), ("data", "fashion")
    ),
    **dict.fromkeys(("tasks", "budgets", "nets"), ("data",)),
    "release": ("data", "earlier"),
    "surrogate": ("scratch",),  # of a run of `controllers`
}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("suites", nargs="*", help="default: the speed suites for this machine")
    parser.add_argument("--scratch", type=Path, help="keep runs here, for a later call to continue from")
    parser.add_argument("--data", type=Path, help="the archives that docs/benchmarks.md lists")
    parser.add_argument("--fashion", type=Path, help="Fashion-MNIST's four IDX files")
    parser.add_argument("--earlier", type=Path, help="the src folder of an earlier release, for the suite `release`")
    parser.add_argument("--jobs", type=int, default=1, help="searches at once")
    parser.add_argument("--searches", type=int, default=3, help="for each set")
    options = parser.parse_args()
    sets = options.data, options.fashion
    suites = {
        "augment": lambda _: augment.run_on_cpu(),
        "children": children.run_on_cpu,
        "commands": commands.run,
        "loading": loading.run,
        "learning": commands.learning,
        "masks": lambda _: augment.run_masks(),
        "finetuning": lambda scratch: finetuning.run(options.data, options.fashion, scratch, options.jobs),
        # It ranks by the trainings that `finetuning` keeps.
        "stand-ins": lambda scratch: stand_ins.run(options.data, options.fashion, scratch.with_name("finetuning")),
        "tasks": lambda scratch: other_tasks.run(options.data, scratch, options.jobs, options.searches),
        "budgets": lambda scratch: budgets.run(options.data, scratch),
        "nets": lambda scratch: nets.run(options.data, scratch),
        "race": lambda scratch: race.run(*sets, scratch, options.searches),
        "release": lambda scratch: release.run(options.data, options.earlier, scratch),
        "features": features.run,
        "cluster": cluster.run,
        "precision": children.precision,
        "gpu-augment": lambda _: augment.run_on_gpu(),
        "gpu-children": children.run_on_gpu,
        "kills": lambda scratch: soak.kills(scratch, 50),
        "endurance": lambda scratch: soak.endurance(scratch, 2000),
        "copies": lambda scratch: copies.run(options.data, options.fashion, scratch),
        "quality": lambda scratch: quality.run(*sets, scratch, options.jobs, options.searches),
        "shifts": lambda scratch: shifts.run(*sets, scratch, options.jobs),
        "controllers": lambda scratch: controllers.run(*sets, scratch, options.jobs, options.searches),
        "surrogate": lambda scratch: surrogate.run(scratch.with_name("controllers")),
    }
    chosen = options.suites or [*list(suites)[:4], *["gpu-augment", "gpu-children"] * torch.cuda.is_available()]
    if set(chosen) - set(suites):
        parser.error(f"the suites are: {', '.join(suites)}")
    for name in chosen:
        if missing := [f"--{option}" for option in _NEEDS.get(name, ()) if not getattr(options, option)]:
            parser.error(f"{name} needs {' and '.join(missing)}")
    print(machine())
    for name in chosen:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = (options.scratch or Path(temporary)).absolute() / name
            scratch.mkdir(parents=True, exist_ok=True)
            suites[name](scratch)


if __name__ == "__main__":
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    warnings.simplefilter("ignore")
    main()
