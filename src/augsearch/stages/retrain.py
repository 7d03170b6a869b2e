"""Named policies trained on a stage's shared seeds. What the journal already holds is not trained again.

A child that raised an error is never recorded, so it cannot become a score, and `resume` trains it again.
"""

import hashlib
import json
import re
from collections.abc import Mapping

import numpy as np

from augsearch.child.work import Result, Trial, Workload
from augsearch.policy.policy import Policy
from augsearch.stages.context import Context, Stage, outcome
from augsearch.stages.rivals import Rival
from augsearch.storage.journal import Record

_NAMES = {Stage.PLAYOFF: "play-off", Stage.VERDICT: "verdict", Stage.CHECK: "check"}


def _file_name(name: str, key: str) -> str:
    """A rival's name may be a path, or any text."""
    plain = re.sub(r"\W", "_", name, flags=re.ASCII)
    return f"{plain[-40:]}-{key}"


class Retrainer:
    def __init__(self, context: Context, stage: Stage, work: Workload, stand_in: str = "") -> None:
        self._context, self._stage = context, stage
        self._name = f"{stage.name.lower()} {stand_in}".strip().replace(" ", "-")
        self._records = {record["key"]: record for record in context.folder.retrains}
        context.progress.set_description_str(_NAMES[stage])
        context.executor.load(work)

    def __call__(self, policies: Mapping[str, Rival], seeds: int) -> dict[str, list[Record]]:
        context, stage = self._context, self._name
        keys: dict[str, list[str]] = {name: [] for name in policies}
        missing: dict[str, Record] = {}
        trials = []
        for name, entry in policies.items():
            policy, transform = (entry, None) if isinstance(entry, Policy) else (Policy(), name)
            for index in range(seeds):
                seed = context.seed(self._stage, index)
                key = hashlib.sha256(json.dumps([stage, seed, transform or policy.to_dict()]).encode()).hexdigest()[:16]
                keys[name].append(key)
                if key not in self._records and key not in missing:
                    trials.append(Trial(len(missing), seed, policy, f"{stage}/{_file_name(name, key)}", transform))
                    missing[key] = {"key": key, "stage": stage, "name": name, "seed": seed}
                elif (stage, name, index) not in context.counted:
                    context.progress.skip(1)
                context.counted.add((stage, name, index))
        context.submit(trials)
        waiting = dict(enumerate(missing.values()))
        while waiting:
            results = context.collect()
            for result in results:
                if not result.faulted:
                    self._record(waiting.pop(result.id), result)
            for result in results:
                if result.faulted:
                    name, attempts = waiting[result.id]["name"], 1 + context.settings.executor.retries
                    what = f"A child of '{name}' failed in the {_NAMES[self._stage]}, {attempts} time(s) in a row."
                    raise context.failure(what, result.error or "")
        return {name: [self._records[key] for key in own] for name, own in keys.items()}

    def _record(self, child: Record, result: Result) -> None:
        record, folder = child | outcome(result), self._context.folder
        for name in ("predictions", "test_values", "test_score"):
            if (value := getattr(result, name)) is not None:
                record[name] = np.asarray(value).tolist()
        if result.kept is not None:
            record["answers"] = f"answers/{_file_name(record['name'], record['key'])}.npz"
            folder.write_arrays(record["answers"], {"kept": result.kept})
        if result.weights:
            record["weights"] = f"weights/{_file_name(record['name'], record['key'])}.safetensors"
            folder.write_arrays(record["weights"], result.weights)
        folder.retrains.append(record)
        self._records[record["key"]] = record
        self._context.progress.advance(1)
