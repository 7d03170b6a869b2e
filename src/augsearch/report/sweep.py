"""The runs of a sweep, side by side and ranked on validation data."""

from pathlib import Path
from statistics import fmean
from typing import Any

from augsearch.errors import InputError
from augsearch.report import charts
from augsearch.storage.folder import RunFolder


def _runs(path: Path) -> list[tuple[str, RunFolder, dict[str, Any]]]:
    """Each run's label, folder and summary, best first."""
    folders = [RunFolder(file.parent) for depth in (1, 2, 3) for file in sorted(path.glob("*/" * depth + "run.json"))]
    if not folders:
        raise InputError(f"{path} is neither a run folder nor a sweep's: no run.json was found in it.")
    overrides = [folder.read("run.json")["overrides"] for folder in folders]
    common = set(overrides[0]).intersection(*overrides)
    runs = [
        (
            " ".join([f"{folder.path.relative_to(path.absolute())}:", *(o for o in own if o not in common)]),
            folder,
            folder.read("summary.json") if (folder / "summary.json").exists() else {},
        )
        for folder, own in zip(folders, overrides, strict=True)
    ]
    return sorted(runs, key=lambda run: -run[2].get("val_accuracy", -1))


def compare(path: Path) -> list[dict[str, str]]:
    rows = []
    for label, _, summary in _runs(path):
        verdict = summary.get("verdict", {})
        rows.append(
            {
                "run": label,
                "validation": f"{summary['val_accuracy']:.2%}" if summary else "unfinished",
                "policy": summary.get("policy_source", ""),
                "test": f"{fmean(verdict['test_accuracy']['policy']):.2%}" if verdict else "",
                "verdict": f"{verdict['outcome']} against {verdict['against']}" if "outcome" in verdict else "",
            }
        )
    return rows


def contents(path: Path) -> dict[str, Any]:
    runs = _runs(path)
    gains = {label: s["verdict"] for label, _, s in runs if "outcome" in s.get("verdict", {})}
    curves = {}
    for label, folder, _ in runs:
        if scored := sorted((r["id"], r["reward"]) for r in folder.trials if r["reward"] is not None):
            curves[label] = [id for id, _ in scored], [reward for _, reward in scored]
    return {
        "rows": compare(path),
        "gains_chart": gains and charts.intervals(gains, "test gain over each run's best fixed recipe, in points"),
        "progress_chart": curves and charts.progress(curves),
    }
