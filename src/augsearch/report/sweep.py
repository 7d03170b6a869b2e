"""The runs of a sweep: ranked on validation data, averaged over seeds, and their trials in one table."""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from augsearch.config import stored
from augsearch.errors import InputError
from augsearch.report import charts
from augsearch.report.units import Units
from augsearch.storage.folder import RunFolder
from augsearch.storage.migrations import current_summary
from augsearch.storage.sweeps import typed_values

_TRIAL_COLUMNS = ("status", "reward", "val_accuracy", "val_score", "seconds", "error")


@dataclass(frozen=True)
class _Run:
    name: str  # its folder, within the sweep's
    values: dict[str, str]  # of the swept keys
    summary: dict[str, Any]  # empty if it is unfinished
    search: dict[str, Any]  # its settings of that name
    trials: list[dict[str, Any]]

    @property
    def label(self) -> str:
        return " ".join([f"{self.name}:", *(f"{key}={value}" for key, value in self.values.items() if value)])

    @property
    def setting(self) -> str:
        """What it shares with the runs that differ from it only in a seed."""
        shared = [f"{key}={value}" for key, value in self.values.items() if key not in ("seed", "data.split_seed")]
        return " ".join(shared) or "all runs"

    @property
    def metric(self) -> str:
        reward = self.search["reward"]
        stated = self.summary.get("metric") or self.search["monitor"] or (reward if reward in ("auroc", "f1") else "")
        return stated.removeprefix("balanced_") or "accuracy"

    @property
    def mode(self) -> str:
        return self.summary.get("mode") or self.search["mode"] or "max"

    def best_so_far(self) -> np.ndarray:
        return np.fmax.accumulate(np.array([trial["reward"] for trial in self.trials], float))


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell
    return cell if cell[1:].replace(".", "", 1).replace("e-", "", 1).isdecimal() else f"'{cell}"


class Sweep:
    def __init__(self, path: Path) -> None:
        files = [file for depth in (1, 2, 3) for file in path.glob("*/" * depth + "run.json")]
        folders = [RunFolder(file.parent) for file in sorted(files, key=lambda file: (len(str(file)), file))]
        if not folders:
            raise InputError(f"{path} is neither a run folder nor a sweep's: no run.json was found in it.")
        records = [folder.read("run.json") for folder in folders]
        typed = [typed_values(record) for record in records]
        swept = {key for record in records for key in record.get("swept", ())}
        every_key = dict.fromkeys(key for own in typed for key in own)
        self.keys = [key for key in every_key if key in swept or len({own.get(key) for own in typed}) > 1]
        self.runs = [
            _Run(
                str(folder.path.relative_to(path.absolute())),
                {key: own.get(key, "") for key in self.keys},
                current_summary(folder.read("summary.json")) if (folder / "summary.json").exists() else {},
                stored.load(folder.path)["search"],
                sorted(({**line, "policy": None} for line in folder.trials), key=lambda line: line["id"]),
            )
            for folder, own in zip(folders, typed, strict=True)
        ]
        # Runs that were scored in different ways can only be compared by accuracy.
        scored = [run for run in self.runs if run.summary] or self.runs
        first = scored[0]
        alike = all((run.metric, run.mode) == (first.metric, first.mode) for run in scored)
        self._key = "val_score" if alike else "val_accuracy"
        self._sign = -1 if alike and first.mode == "min" else 1
        covers = ["seeds"] if alike and first.search["monitor"] else ["seeds", "images"]
        self.units = Units({"metric": first.metric if alike else "accuracy", "covers": covers})

    def _validation(self, run: _Run) -> float | None:
        return run.summary.get(self._key)

    def _order(self, score: float | None) -> float:
        return np.inf if score is None else -self._sign * score

    def ranking(self) -> list[dict[str, str]]:
        rows = []
        for run in sorted(self.runs, key=lambda run: self._order(self._validation(run))):
            verdict, score = run.summary.get("verdict", {}), self._validation(run)
            outcome = "inconclusive" if verdict.get("inconclusive") else verdict.get("outcome")
            rows.append(
                {
                    "run": run.label,
                    "validation": "unfinished" * (not run.summary) if score is None else self.units.score(score),
                    "policy": run.summary.get("policy_source", ""),
                    "test": Units(verdict).score(fmean(verdict["test_scores"]["policy"])) if verdict else "",
                    "verdict": f"{outcome} against {verdict['against']}" if outcome else "",
                }
            )
        return rows

    def _settings(self) -> dict[str, list[_Run]]:
        groups = defaultdict(list)
        for run in self.runs:
            groups[run.setting].append(run)
        return groups

    def over_seeds(self) -> list[dict[str, str]]:
        """Each setting's validation score, best first, if any setting has several runs."""
        found = {name: list(map(self._validation, runs)) for name, runs in self._settings().items()}
        scores = {name: [s for s in own if s is not None] for name, own in found.items() if set(own) != {None}}
        if all(len(own) < 2 for own in scores.values()):
            return []
        return [
            {
                "setting": name,
                "seeds": str(len(own)),
                "mean": self.units.score(fmean(own)),
                "standard deviation": self.units.score(stdev(own)) if len(own) > 1 else "",
                "lowest to highest": f"{self.units.score(min(own))} to {self.units.score(max(own))}",
            }
            for name, own in sorted(scores.items(), key=lambda item: self._order(fmean(item[1])))
        ]

    def curves(self) -> dict[str, np.ndarray]:
        """For each setting, the best reward so far (seeds, trials), as far as all its runs have come."""
        curves = {}
        for name, runs in self._settings().items():
            if own := [run.best_so_far() for run in runs if run.trials]:
                curves[name] = np.array([curve[: min(map(len, own))] for curve in own])
        return curves

    def trials_table(self) -> str:
        """CSV with a row for each trial of each run."""
        file = io.StringIO()
        writer = csv.writer(file)
        writer.writerow(map(_as_text, ["run", *self.keys, "trial", "trial_seed", *_TRIAL_COLUMNS, "best_so_far"]))
        for run in self.runs:
            for trial, best in zip(run.trials, run.best_so_far().tolist(), strict=True):
                own = {"val_score": trial["val_accuracy"]} | trial
                figures = [trial["id"], trial["seed"], *map(own.get, _TRIAL_COLUMNS), None if np.isnan(best) else best]
                writer.writerow(map(_as_text, [run.name, *run.values.values(), *figures]))
        return file.getvalue()

    def contents(self) -> dict[str, Any]:
        verdicts = {run.label: run.summary.get("verdict", {}) for run in self.runs}
        # Those in one unit.
        gains = {n: v for n, v in verdicts.items() if v.get("interval") and Units(v).fractions == self.units.fractions}
        label, curves = "test gain over each run's best fixed recipe", self.curves()
        return {
            "metric": self.units.metric,
            "rows": self.ranking(),
            "settings": self.over_seeds(),
            "gains_chart": gains and charts.intervals(gains, label, self.units.fractions),
            "progress_chart": curves and charts.bands(curves),
        }
