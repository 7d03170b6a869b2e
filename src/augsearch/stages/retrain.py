"""Named policies trained on a stage's shared seeds. What the journal already holds is not trained again.

A child that raised an error is never recorded, so it cannot become a score, and `resume` trains it again.
"""

import dataclasses
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from augsearch.child.work import Result, Trial, Workload
from augsearch.policy.extras import Views
from augsearch.policy.policy import Policy
from augsearch.stages.context import Context, Stage, outcome
from augsearch.stages.rivals import Rival
from augsearch.storage.journal import Record

_LABELS = {Stage.PLAYOFF: "play-off", Stage.ABLATION: "simplify"}


class Child(NamedTuple):
    name: str
    entry: Rival
    turn: int  # the number of its seed, which also picks its fold


def _file_name(name: str, key: str) -> str:
    """A rival's name may be a path, or any text."""
    plain = re.sub(r"\W", "_", name, flags=re.ASCII)
    return f"{plain[-40:]}-{key}"


def _views(child: Child) -> Views:
    return child.entry.views if isinstance(child.entry, Policy) else ()


def _without_views(child: Child) -> Child:
    return child._replace(entry=dataclasses.replace(child.entry, views=())) if _views(child) else child  # type: ignore[type-var]


class Retrainer:
    def __init__(self, context: Context, stage: Stage, work: Workload, stand_in: str = "", label: str = "") -> None:
        self._context, self._stage, self._work = context, stage, work
        self._name = f"{stage.name.lower()} {stand_in}".strip().replace(" ", "-")
        self._label = label or _LABELS.get(stage, stage.name.lower())
        self._records = {record["key"]: record for record in context.folder.retrains}
        context.progress.set_description_str(self._label)

    def __call__(self, policies: Mapping[str, Rival], seeds: int) -> dict[str, list[Record]]:
        records = self.train([Child(name, entry, index) for name, entry in policies.items() for index in range(seeds)])
        return {name: records[at * seeds : (at + 1) * seeds] for at, name in enumerate(policies)}

    def _seed(self, child: Child) -> int:
        return self._context.seed(self._stage, child.turn)

    def _key(self, child: Child) -> str:
        entry = child.entry.to_dict() if isinstance(child.entry, Policy) else child.name
        return hashlib.sha256(json.dumps([self._name, self._seed(child), entry]).encode()).hexdigest()[:16]

    def _trial(self, id: int, sharing: Sequence[Child]) -> Trial:
        child = _without_views(sharing[0])
        policy, transform = (child.entry, None) if isinstance(child.entry, Policy) else (Policy(), child.name)
        folder = f"{self._name}/{_file_name(child.name, self._key(sharing[0]))}"
        views = tuple(filter(None, map(_views, sharing)))
        return Trial(id, self._seed(child), policy, folder, transform, fold=child.turn % self._work.folds, views=views)

    def train(self, children: Sequence[Child]) -> list[Record]:
        """Children that differ only in their views share one training."""
        trainings: dict[str, dict[str, Child]] = defaultdict(dict)
        for child in children:
            key, training = self._key(child), self._key(_without_views(child))
            if key not in self._records:
                trainings[training].setdefault(key, child)
            elif training not in self._context.counted:
                self._context.progress.skip(1)
            self._context.counted.add(training)
        if trainings:
            self._run([list(sharing.values()) for sharing in trainings.values()])
        return [self._records[self._key(child)] for child in children]

    def _run(self, trainings: list[list[Child]]) -> None:
        context, waiting = self._context, dict(enumerate(trainings))
        trials = [self._trial(id, sharing) for id, sharing in waiting.items()]
        context.load(self._work)
        context.submit(trials)
        while waiting:
            results = context.collect()
            for result in results:
                if not result.faulted:
                    self._keep(waiting.pop(result.id), result)
            for result in results:
                if result.faulted:
                    name, attempts = waiting[result.id][0].name, 1 + context.settings.executor.retries
                    what = f"A child of '{name}' failed in the {self._label}, {attempts} time(s) in a row."
                    raise context.failure(what, result.error or "")

    def _keep(self, sharing: Sequence[Child], result: Result) -> None:
        viewed = iter(result.viewed)
        for child in sharing:
            own = Result(result.id, 0.0, **next(viewed)) if _views(child) and not result.error else result
            self._record(child, own)
        self._context.progress.advance(1)

    def _record(self, child: Child, result: Result) -> None:
        key, folder = self._key(child), self._context.folder
        record: Record = {"key": key, "stage": self._name, "name": child.name, "seed": self._seed(child)} | outcome(
            result
        )
        for name in ("predictions", "test_values", "test_score"):
            if (value := getattr(result, name)) is not None:
                record[name] = np.asarray(value).tolist()
        if result.kept is not None:
            record["answers"] = f"answers/{_file_name(child.name, key)}.npz"
            folder.write_arrays(record["answers"], {"kept": result.kept})
        if result.weights:
            record["weights"] = f"weights/{_file_name(child.name, key)}.safetensors"
            folder.write_arrays(record["weights"], result.weights)
        folder.retrains.append(record)
        self._records[key] = record
