"""Summaries that earlier releases stored, with the keys that today's have."""

from typing import Any


def current_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """Format 1 began with accuracy as its only metric."""
    current = {"val_score": summary["val_accuracy"], "failed_trials": {}, "usage": {}, "extras": []} | summary
    if "playoff" in summary:
        current["playoff"] = [{"val_score": entry["val_accuracy"]} | entry for entry in summary["playoff"]]
    if verdict := summary.get("verdict"):
        added = {
            "test_scores": verdict.get("test_accuracy"),
            "class_metric": "accuracy",
            "mode": "max",
            "covers": ["seeds", "images"],
        }
        current["verdict"] = added | verdict
    return current
