"""Scores and gains as text: fractions in per cent and points, and a logged metric in its own unit."""

from collections.abc import Mapping
from typing import Any


class Units:
    def __init__(self, verdict: Mapping[str, Any]) -> None:
        self.fractions = "images" in verdict.get("covers", ["images"])
        metric = verdict.get("metric", "accuracy")
        names = {"auroc": "AUROC", "f1": "F1", "balanced_accuracy": "balanced accuracy"}
        self.metric = names.get(metric, metric) if self.fractions else metric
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
