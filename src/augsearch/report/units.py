"""Scores and gains as text: fractions in per cent and points, and other metrics in their own unit."""

from collections.abc import Mapping
from typing import Any

_NAMES = {"auroc": "AUROC", "f1": "F1", "mean_iou": "mean IoU", "iou": "IoU"}
_IN_OWN_UNITS = ("mean_absolute_error",)


class Units:
    def __init__(self, verdict: Mapping[str, Any]) -> None:
        self.logged = "images" not in verdict.get("covers", ["images"])
        metric = verdict.get("metric") or "accuracy"
        self.fractions = not self.logged and metric not in _IN_OWN_UNITS
        self.metric = metric if self.logged else _NAMES.get(metric, metric.replace("_", " "))
        self.of_metric = f"points of {self.metric}" if self.fractions else f"in {self.metric}"

    def score(self, value: float) -> str:
        return f"{value:.2%}" if self.fractions else f"{value:.4g}"

    def change(self, value: float) -> str:
        return f"{100 * value:+.2f}" if self.fractions else f"{value:+.3g}"

    def gain(self, gain: Mapping[str, Any]) -> str:
        if gain["interval"] is None:
            return self.change(gain["difference"])
        low, high = map(self.change, gain["interval"])
        return f"{self.change(gain['difference'])} ({low} to {high})"
