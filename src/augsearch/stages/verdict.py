"""The verdict: the winner beside the stock recipes on the test split. It changes no choice."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augsearch.child.work import DIVERGED, Objective, Workload
from augsearch.data.dataset import Data, Split
from augsearch.errors import RunError
from augsearch.stages import statistics
from augsearch.stages.context import Context, Stage
from augsearch.stages.retrain import Retrainer
from augsearch.stages.rivals import Rival
from augsearch.stages.statistics import CONFIDENCE, Estimate
from augsearch.storage.journal import Record
from augsearch.tasks import classification

ALWAYS_SHOWN = ("none", "randaugment", "trivialaugment")
_FEW_IMAGES = 200
Records = Mapping[str, Sequence[Record]]


def predictions(records: Records, test: Split) -> dict[str, np.ndarray]:
    """(seeds, images) for each name, if the children give any. One that diverged gets every image wrong."""
    if not any("predictions" in record for own in records.values() for record in own):
        return {}
    return {
        name: np.array([record.get("predictions", [-1] * len(test)) for record in own], np.int32)
        for name, own in records.items()
    }


class _Scores:
    """Each entry's test scores in the verdict's metric, and how sure they are."""

    def __init__(self, records: Records, test: Split, objective: Objective) -> None:
        self._test, self._sign = test, objective.sign
        self.values: dict[str, np.ndarray] = {}  # (seeds, images), unless the metric is a logged one
        self.weights = classification.image_weights(test.labels, objective.balanced)
        if objective.monitor:
            self.metric = objective.monitor
            found = [record["test_score"] for own in records.values() for record in own if "test_score" in record]
            worst = min(found, key=lambda score: self._sign * score)  # for a child that diverged
            self.per_seed = {n: np.array([r.get("test_score", worst) for r in own]) for n, own in records.items()}
            return
        self.metric = "balanced_accuracy" if objective.balanced else "accuracy"
        if objective.reward in ("auroc", "f1"):
            self.metric, self.weights = objective.reward, classification.image_weights(test.labels, balanced=True)
        for name, predicted in predictions(records, test).items():
            self.values[name] = np.array(list(map(self._image_values, records[name], predicted)), float)
        self.per_seed = {name: np.round(values @ self.weights, 12) for name, values in self.values.items()}

    def _image_values(self, record: Record, predicted: np.ndarray) -> Any:
        if self.metric == "auroc":
            return record.get("test_values", [0.5] * len(predicted))
        if self.metric == "f1":
            return classification.f1_values(predicted, self._test.labels)
        return predicted == self._test.labels

    def level(self, name: str) -> Estimate:
        if not self.values:
            return statistics.over_seeds(self.per_seed[name])
        return statistics.over_seeds_and_images(self.values[name], self.weights, self._test.groups, paired=False)

    def gain(self, name: str) -> Estimate:
        """Positive where the policy is better."""
        if not self.values:
            return statistics.over_seeds(self._sign * (self.per_seed["policy"] - self.per_seed[name]))
        differences = self.values["policy"] - self.values[name]
        return statistics.over_seeds_and_images(differences, self.weights, self._test.groups)

    def interval(self, estimate: Estimate, low: float = -1) -> list[float] | None:
        if self.values:
            return list(estimate.interval(low))
        return list(estimate.interval(-math.inf, math.inf)) if math.isfinite(estimate.margin) else None

    def large(self, name: str) -> float:
        """A gain or loss that nobody would call nothing."""
        score = self.per_seed[name].mean()
        return float(np.clip((1 - score) / 10, 0.005, 0.02) if self.values else abs(score) / 20 + 1e-12)


def _barely_learned(scores: _Scores, test: Split, names: Sequence[str]) -> dict[str, float] | None:
    """Less than a tenth of the way from chance to perfect, or up to a quarter if that is within the noise."""
    if not scores.values:
        return None
    chance = classification.chance(scores.metric, test.labels)
    best = max(map(scores.level, names), key=lambda estimate: estimate.mean)
    least = np.clip(best.of_images, (1 - chance) / 10, (1 - chance) / 4)
    return {"score": best.mean, "chance": chance} if best.mean - chance < least else None


def _per_class(predicted: Mapping[str, np.ndarray], test: Split, classes: list[str], against: str) -> dict[str, Any]:
    """The change in each class's accuracy, whatever the metric."""
    differences = (predicted["policy"] == test.labels).astype(float) - (predicted[against] == test.labels)
    same, changes = np.array_equal(predicted["policy"], predicted[against]), {}
    for label in np.unique(test.labels):
        own = test.labels == label
        groups = None if test.groups is None else test.groups[own]
        gain = statistics.over_seeds_and_images(differences[:, own], np.full(own.sum(), 1 / own.sum()), groups)
        interval = [0.0, 0.0] if same else list(gain.interval())
        changes[classes[label]] = {"images": int(own.sum()), "difference": round(gain.mean, 12), "interval": interval}
    return changes


def judge(records: Records, test: Split, classes: list[str], objective: Objective, against: str | None) -> Record:
    """The `verdict` of summary.json. Without a rival, it holds the scores alone."""
    scores, predicted = _Scores(records, test, objective), predictions(records, test)
    diverged = {name: sum("error" in record for record in own) for name, own in records.items()}
    barely = _barely_learned(scores, test, ["policy", against or "policy"])
    verdict: Record = {
        "metric": scores.metric,
        "mode": objective.mode,
        "confidence": CONFIDENCE,
        "covers": ["seeds", "images"] if scores.values else ["seeds"],
        "test_scores": {name: values.tolist() for name, values in scores.per_seed.items()},
        "test_accuracy": {
            name: classification.accuracy(own, test.labels, objective.balanced).tolist()
            for name, own in predicted.items()
        },
        "failed_children": sum(diverged.values()),
        "diverged": {name: count for name, count in diverged.items() if count},
        "barely_learned": barely,
    }
    verdict["score_interval"] = scores.interval(scores.level("policy"), low=0)
    if scores.values and scores.metric.endswith("accuracy"):
        verdict["accuracy_interval"] = verdict["score_interval"]
    if against is None:
        return verdict

    def is_same(name: str) -> bool:
        """The policy is that very recipe, so they share their children."""
        return all(ours is theirs for ours, theirs in zip(records["policy"], records[name], strict=True))

    def gain(name: str) -> Record:
        estimate = scores.gain(name)
        interval = [0.0, 0.0] if is_same(name) else scores.interval(estimate)
        return {"difference": round(estimate.mean, 12), "interval": interval}

    verdict |= {"against": against, **gain(against)}
    low, high = verdict["interval"] or (0, 0)
    outcome = "better" if low > 0 else "worse" if high < 0 else "no_difference"
    estimate, large = scores.gain(against), scores.large(against)
    wide = outcome == "no_difference" and not is_same(against) and estimate.margin > large
    if wide and math.isfinite(estimate.margin):
        verdict["needed"] = dict(zip(("seeds", "test_images"), estimate.needed(large, len(test)), strict=True))
    return verdict | {
        "outcome": outcome,
        "inconclusive": bool(wide or barely),
        "test_too_small": bool(1 / (scores.weights**2).sum() < _FEW_IMAGES),
        "gains": {name: gain(name) for name in records if name != "policy"},
        "per_class": _per_class(predicted, test, classes, against) if predicted else {},
    }


def train_and_judge(
    context: Context, work: Workload, data: Data, policies: Mapping[str, Rival], against: str | None
) -> tuple[Record, Records]:
    """Train the policies on new seeds and judge them. `work` is the final training."""
    settings, folder = context.settings.verdict, context.folder
    context.progress.total = context.progress.n + len(policies) * settings.seeds
    work = dataclasses.replace(work, test=data.test, keep_weights=settings.keep_weights)
    records = Retrainer(context, Stage.VERDICT, work)(policies, settings.seeds)
    if all("error" in record for record in records["policy"]):
        raise RunError(f"Every child of the policy failed. {DIVERGED}")
    folder.write_arrays("predictions.npz", {"labels": data.test.labels, **predictions(records, data.test)})
    balanced = work.objective.balanced or classification.is_uneven(data.test.labels)
    verdict = judge(records, data.test, data.classes, dataclasses.replace(work.objective, balanced=balanced), against)
    verdict |= {"child": work.model.name, "epochs": work.child.epochs, "train_size": len(work.train)}
    verdict["test_consulted"] = 1 + folder.earlier_verdicts()
    if work.keep_weights:
        verdict["weights"] = {name: [record.get("weights") for record in own] for name, own in records.items()}
    return verdict, records
