"""The verdict: the winner beside the stock recipes on the test split. It changes no choice."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augsearch.child.scores import accuracy, image_weights
from augsearch.data.dataset import Split
from augsearch.stages.statistics import CONFIDENCE, interval
from augsearch.storage.journal import Record

ALWAYS_SHOWN = ("none", "randaugment", "trivialaugment")
_FEW_IMAGES = 200


def predictions(records: Mapping[str, Sequence[Record]], test: Split) -> dict[str, np.ndarray]:
    """(seeds, images) for each name. A child that failed gets every image wrong."""
    return {
        name: np.array([record.get("predictions", [-1] * len(test)) for record in own], np.int32)
        for name, own in records.items()
    }


def judge(
    predicted: Mapping[str, np.ndarray], test: Split, classes: list[str], balanced: bool, against: str | None
) -> dict[str, Any]:
    """The `verdict` of summary.json. Without a rival, it holds the accuracies alone."""
    weights = image_weights(test.labels, balanced)
    right = {name: (guesses == test.labels).astype(float) for name, guesses in predicted.items()}
    verdict: dict[str, Any] = {
        "metric": "balanced_accuracy" if balanced else "accuracy",
        "confidence": CONFIDENCE,
        "test_accuracy": {n: accuracy(p, test.labels, balanced).tolist() for n, p in predicted.items()},
        "failed_children": sum(int((guesses[:, 0] < 0).sum()) for guesses in predicted.values()),
    }
    if against is None:
        low, high = interval(right["policy"], weights, test.groups)
        return verdict | {"accuracy_interval": [max(low, 0), high]}

    def gain(name: str, among: np.ndarray | slice = slice(None)) -> dict[str, Any]:
        differences, shares = (right["policy"] - right[name])[:, among], weights[among] / weights[among].sum()
        groups = None if test.groups is None else test.groups[among]
        same = np.array_equal(predicted["policy"], predicted[name])
        limits = (0.0, 0.0) if same else interval(differences, shares, groups)
        return {"difference": round(float((differences @ shares).mean()), 12), "interval": list(limits)}

    verdict |= {"against": against, **gain(against)}
    low, high = verdict["interval"]
    effective_images = 1 / (weights**2).sum()
    return verdict | {
        "outcome": "better" if low > 0 else "worse" if high < 0 else "no_difference",
        "test_too_small": bool(effective_images < _FEW_IMAGES),
        "gains": {name: gain(name) for name in predicted if name != "policy"},
        "per_class": {
            classes[label]: {"images": int((test.labels == label).sum()), **gain(against, test.labels == label)}
            for label in np.unique(test.labels)
        },
    }
