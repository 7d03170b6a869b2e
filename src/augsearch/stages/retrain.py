"""Named policies trained on a stage's shared seeds. What the journal already holds is not trained again."""

import hashlib
import json
from collections.abc import Mapping

from augsearch.child.work import Trial, Workload
from augsearch.policy.policy import Policy
from augsearch.stages.context import Context, Stage, outcome
from augsearch.storage.journal import Record


class Retrainer:
    def __init__(self, context: Context, stage: Stage, work: Workload) -> None:
        self._context, self._stage = context, stage
        self._records = {record["key"]: record for record in context.folder.retrains}
        self._counted: set[tuple[str, int]] = set()
        context.progress.set_description_str({Stage.PLAYOFF: "play-off", Stage.VERDICT: "verdict"}[stage])
        context.executor.load(work)

    def __call__(self, policies: Mapping[str, Policy], seeds: int) -> dict[str, list[Record]]:
        context, stage = self._context, self._stage.name.lower()
        keys: dict[str, list[str]] = {name: [] for name in policies}
        missing: dict[str, Record] = {}
        trials = []
        for name, policy in policies.items():
            for index in range(seeds):
                seed = context.seed(self._stage, index)
                key = hashlib.sha256(json.dumps([stage, seed, policy.to_dict()]).encode()).hexdigest()[:16]
                keys[name].append(key)
                if key not in self._records and key not in missing:
                    trials.append(Trial(len(missing), seed, policy))
                    missing[key] = {"key": key, "stage": stage, "name": name, "seed": seed}
                elif (name, index) not in self._counted:
                    context.progress.skip(1)
                self._counted.add((name, index))
        context.executor.submit(trials)
        waiting = dict(enumerate(missing.values()))
        while waiting:
            for result in context.collect():
                record = waiting.pop(result.id) | outcome(result)
                if result.predictions is not None:
                    record["predictions"] = result.predictions.tolist()
                if result.weights:
                    record["weights"] = f"weights/{record['name']}-{record['key']}.safetensors"
                    context.folder.write_arrays(record["weights"], result.weights)
                context.folder.retrains.append(record)
                self._records[record["key"]] = record
                context.progress.advance(1)
        return {name: [self._records[key] for key in own] for name, own in keys.items()}
