"""The verdict: the winner beside the stock recipes on the test split. It changes no choice."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augsearch.child.work import DIVERGED, Monitor, Workload
from augsearch.data.dataset import Data, Split
from augsearch.errors import RunError
from augsearch.policy.policy import Policy
from augsearch.stages import extras, statistics
from augsearch.stages.context import Context, Stage
from augsearch.stages.retrain import Retrainer
from augsearch.stages.rivals import Rival
from augsearch.stages.statistics import CONFIDENCE, Estimate
from augsearch.storage.journal import Record
from augsearch.tasks.base import Task

Records = Mapping[str, Sequence[Record]]


def answers(records: Records, test: Split, task: Task) -> dict[str, np.ndarray]:
    """(seeds, images, ...) for each name, if the children give any."""
    if not any({"predictions", "kept"} & record.keys() for own in records.values() for record in own):
        return {}
    return {name: np.array([task.answers(record, test.labels) for record in own]) for name, own in records.items()}


class _Scores:
    """Each entry's test scores in the verdict's metric, and how sure they are."""

    def __init__(self, records: Records, test: Split, task: Task, monitor: Monitor | None) -> None:
        self._test, self._task = test, task
        self.metric, self.mode = (monitor.name, monitor.mode) if monitor else (task.metric, task.mode)
        self.sign = (monitor or task).sign
        self.fractions = not monitor and task.perfect == 1
        self.values: dict[str, np.ndarray] = {}  # (seeds, images), unless the metric is a logged one
        self.weights = task.weights(test.labels)
        if monitor:
            found = [record["test_score"] for own in records.values() for record in own if "test_score" in record]
            worst = min(found, key=lambda score: self.sign * score)  # for a child that diverged
            self.per_seed = {n: np.array([r.get("test_score", worst) for r in own]) for n, own in records.items()}
            return
        for name, own in records.items():
            self.values[name] = np.array([task.values(record, test.labels) for record in own], float)
        self.per_seed = {name: _rounded(values @ self.weights) for name, values in self.values.items()}

    def _estimate(self, values: np.ndarray, paired: bool) -> Estimate:
        return statistics.over_seeds_and_images(values, self.weights, self._test.groups, paired, self._task.lucky_image)

    def level(self, name: str) -> Estimate:
        if not self.values:
            return statistics.over_seeds(self.per_seed[name])
        return self._estimate(self.values[name], paired=False)

    def gain(self, name: str) -> Estimate:
        """Positive where the policy is better."""
        if not self.values:
            return statistics.over_seeds(self.sign * (self.per_seed["policy"] - self.per_seed[name]))
        return self._estimate(self.sign * (self.values["policy"] - self.values[name]), paired=True)

    def interval(self, estimate: Estimate, low: float = -1) -> list[float] | None:
        if self.fractions:
            return list(estimate.interval(low))
        return list(estimate.interval(-math.inf, math.inf)) if math.isfinite(estimate.margin) else None

    def large(self, name: str) -> float:
        """A gain or loss that nobody would call nothing."""
        score = self.per_seed[name].mean()
        return float(np.clip((1 - score) / 10, 0.005, 0.02) if self.fractions else abs(score) / 20 + 1e-300)


def _rounded(values: Any) -> Any:
    """To twelve digits in any unit, so that the order of a sum does not show."""
    return np.vectorize(lambda value: float(f"{value:.12g}"))(values)


def _barely_learned(scores: _Scores, test: Split, task: Task, names: Sequence[str]) -> dict[str, float] | None:
    """Less than a tenth of the way from chance to perfect, or up to a quarter if that is within the noise."""
    if not scores.values:
        return None
    chance = task.chance(test.labels)
    best = max(map(scores.level, names), key=lambda estimate: scores.sign * estimate.mean)
    way = abs(task.perfect - chance)
    learned = scores.sign * (best.mean - chance) >= np.clip(best.of_images, way / 10, way / 4)
    return None if learned else {"score": best.mean, "chance": chance}


def _per_class(ours: np.ndarray, theirs: np.ndarray, test: Split, task: Task) -> dict[str, Any]:
    """The gain in each class, label or number, from two entries' answers."""
    sign, same, changes = task.sign, np.array_equal(ours, theirs), {}
    limit = 1 if task.perfect == 1 else math.inf
    for seeds in zip(*(task.by_class(child, test.labels) for child in (*ours, *theirs)), strict=True):
        name, rows, _, images = seeds[0]
        values = np.array([own.values for own in seeds])
        groups = None if test.groups is None else test.groups[rows]
        differences, weights = sign * (values[: len(ours)] - values[len(ours) :]), np.full(len(rows), 1 / len(rows))
        gain = statistics.over_seeds_and_images(differences, weights, groups, lucky=task.lucky_image)
        interval = [0.0, 0.0] if same else list(gain.interval(-limit, limit))
        known = all(map(math.isfinite, interval))
        changes[name] = {"images": images, "difference": _gain(gain), "interval": interval if known else None}
    return changes


def _gain(estimate: Estimate) -> float:
    return float(_rounded(estimate.mean)) if abs(estimate.mean) > 1e-12 * min(estimate.margin, 1) else 0.0


def judge(records: Records, test: Split, task: Task, monitor: Monitor | None, against: str | None) -> Record:
    """The `verdict` of summary.json. Without a rival, it holds the scores alone."""
    scores, given = _Scores(records, test, task, monitor), answers(records, test, task)
    diverged = {name: sum("error" in record for record in own) for name, own in records.items()}
    barely = _barely_learned(scores, test, task, ["policy", against or "policy"])
    verdict: Record = {
        "metric": scores.metric,
        "mode": scores.mode,
        "confidence": CONFIDENCE,
        "covers": ["seeds", "images"] if scores.values else ["seeds"],
        "test_scores": {name: values.tolist() for name, values in scores.per_seed.items()},
        "failed_children": sum(diverged.values()),
        "diverged": {name: count for name, count in diverged.items() if count},
        "barely_learned": barely,
    }
    if task.metric_beside:
        beside = {name: [task.beside(child, test.labels) for child in own] for name, own in given.items()}
        verdict[f"test_{task.metric_beside}"] = beside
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
        return {"difference": _gain(estimate), "interval": interval}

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
        "test_too_small": bool(1 / (scores.weights**2).sum() < task.few_images),
        "gains": {name: gain(name) for name in records if name != "policy"},
        "per_class": _per_class(given["policy"], given[against], test, task) if given else {},
        "class_metric": task.class_metric,
    }


def _extra(
    records: Records, test: Split, task: Task, monitor: Monitor | None, name: str, against: str | None
) -> Record:
    """An extra's row: its paired gain over the plain policy, and over the rival."""

    def over(other: str) -> Record:
        scores = _Scores({"policy": records[name], "other": records[other]}, test, task, monitor)
        estimate = scores.gain("other")
        return {"difference": _gain(estimate), "interval": scores.interval(estimate)}

    own = _Scores({name: records[name]}, test, task, monitor).per_seed[name]
    return {"test_scores": own.tolist(), **over("policy"), **({"over_rival": over(against)} if against else {})}


def train_and_judge(
    context: Context, work: Workload, data: Data, policy: Policy, rivals: Mapping[str, Rival], against: str | None
) -> tuple[Record, Sequence[Record]]:
    """Train all on new seeds, and give the verdict and the plain policy's children. `work` is the final training."""
    settings, folder = context.settings.verdict, context.folder
    rows = {f"policy with {name}": own for name, own in extras.rows(policy, work).items()}
    trainings = 1 + len(rivals) + ("policy with mix" in rows)
    context.progress.total = context.progress.n + trainings * settings.seeds
    work = dataclasses.replace(work, test=data.test, folds=1, keep_weights=settings.keep_weights)
    every = Retrainer(context, Stage.VERDICT, work)({"policy": policy.plain, **rivals, **rows}, settings.seeds)
    records = {name: own for name, own in every.items() if name not in rows}
    if all("error" in record for record in records["policy"]):
        raise RunError(f"Every child of the policy failed. {DIVERGED}")
    for record in (record for own in every.values() for record in own if "answers" in record):
        record |= folder.read_arrays(record["answers"])
    task = work.task.for_test(data.test.labels)
    folder.write_arrays("predictions.npz", task.truth(data.test.labels) | answers(every, data.test, task))
    verdict = judge(records, data.test, task, work.monitor, against)
    if policy != policy.plain:
        judged = {name: _extra(every, data.test, task, work.monitor, name, against) for name in rows}
        verdict["extras"] = {name.removeprefix("policy with "): row for name, row in judged.items()}
    verdict |= {"child": work.model.name, "epochs": work.child.epochs, "train_size": len(work.train)}
    verdict["test_consulted"] = 1 + folder.earlier_verdicts()
    if work.keep_weights:
        trained = {name: own for name, own in every.items() if name not in rows or not rows[name].views}
        verdict["weights"] = {name: [record.get("weights") for record in own] for name, own in trained.items()}
    return verdict, records["policy"]
