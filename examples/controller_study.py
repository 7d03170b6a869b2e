"""Compare controllers over seeds with one sweep, and plot its trials.csv.

python examples/controller_study.py [key=value ...]
"""

import csv
import subprocess
import sys
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

folder = Path("outputs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_study")
swept = ["controller=gru,gru_reinforce,random", "seed=0,1,2"]
search_only = ["search.trials=64", "search.finalists=0", "verdict.seeds=0"]
command = [sys.executable, "-m", "augsearch", "search", "-m", f"hydra.sweep.dir={folder}"]
subprocess.run([*command, *swept, *search_only, *sys.argv[1:]], check=True)

# One row for each trial of each run, with the swept keys as columns.
curves: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
with (folder / "trials.csv").open(newline="") as file:
    for row in csv.DictReader(file):
        curves[row["controller"]][row["seed"]].append(float(row["best_so_far"] or "nan"))

figure = Figure((6, 4), layout="constrained")
axes = figure.subplots()
for controller, by_seed in curves.items():
    best = np.array(list(by_seed.values()))
    trials = np.arange(1, best.shape[1] + 1)
    axes.plot(trials, best.mean(0), label=controller)
    axes.fill_between(trials, best.min(0), best.max(0), alpha=0.2)
axes.set(xlabel="trials", ylabel="best validation reward so far")
axes.legend()
figure.savefig(folder / "controllers.png", dpi=150)
print(f"Plot: {folder / 'controllers.png'}")
