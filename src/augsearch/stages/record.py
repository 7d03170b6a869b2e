"""run.json and the other files that describe a run from its start."""

import platform
from datetime import datetime
from importlib import metadata
from typing import Any

import numpy as np

from augsearch.child.work import is_fault
from augsearch.config import stored
from augsearch.config.schema.fields import to_mapping
from augsearch.errors import InputError
from augsearch.request import Request
from augsearch.stages.plan import Plan
from augsearch.stages.prepare import Prepared
from augsearch.stages.search import is_lost
from augsearch.storage import fingerprints
from augsearch.storage.folder import RunFolder
from augsearch.storage.journal import Record

_LIBRARIES = ("augsearch", "torch", "torchvision", "pytorch-lightning", "hydra-core", "numba", "numpy")
_SAMPLE = 8


def examples(prepared: Prepared) -> np.ndarray:
    """The rows of a few training images, for galleries."""
    return prepared.work.task.examples(prepared.data.train.labels, _SAMPLE)


def describe(request: Request, prepared: Prepared) -> dict[str, Any]:
    """The data. A run that goes on keeps its notes, and may get more, such as of copies across its splits."""
    data = prepared.data
    if request.resuming:
        before = request.folder.read("run.json")["data"]
        return before | {"notes": list(dict.fromkeys([*before["notes"], *data.notes]))}
    splits = {"train": data.train, "val": data.val, "test": data.test}
    return {
        "task": data.task,
        "noun": prepared.work.task.noun,
        "classes": data.classes,
        "shape": list(data.shape),
        "resize": data.resize,
        "images": prepared.images,
        **{name: len(split) for name, split in splits.items()},
        "per_class": data.counts,
        "notes": data.notes,
    }


def begin(request: Request, prepared: Prepared, plan: Plan) -> None:
    folder, data, settings = request.folder, prepared.data, prepared.settings
    record = {
        "began": datetime.now().astimezone().isoformat(timespec="seconds"),
        "overrides": [text for text in request.composed.overrides if not text.startswith("hydra.")],
        "choices": request.composed.choices,
        "swept": request.swept,
        "workdir": str(request.workdir),
        "data_path": settings.data.path,
        "trials": plan.trials or settings.search.trials,
        "plan": plan.to_dict(),
        "data": describe(request, prepared),
        "normalization": {"mean": prepared.work.child.mean, "std": prepared.work.child.std},
        "scale": data.scale and vars(data.scale),
        "fingerprints": prepared.fingerprints,
        "versions": {"python": platform.python_version()} | {n: metadata.version(n) for n in _LIBRARIES},
        "seconds": {},
    }
    splits = {"train": data.train.ids, "val": data.val.ids, "test": data.test.ids}
    with folder.starting():
        stored.save(settings, folder.path)
        final = {} if data.final_train is data.train else {"final_train": data.final_train.ids}
        folder.write("splits.json", splits | final)
        folder.write_arrays("sample.npz", {"images": data.train.images[examples(prepared)]})
        folder.write_arrays("seen.npz", data.seen.arrays())
        folder.write("run.json", record)  # last: with it, the folder holds a run


def _is_error(record: Record) -> bool:
    return is_fault(record.get("error"))


def _forget_failures(folder: RunFolder, round_size: int, trials: int) -> None:
    """So that those children train again: the rounds that stopped the search, and any error after it."""
    if not (folder / "summary.json").exists():
        errors = {record["id"]: record.get("error") for record in folder.trials}
        rounds = [range(start, min(start + round_size, trials)) for start in range(0, trials, round_size)]
        lost = {id for ids in rounds if is_lost(ids[0], [errors.get(id) for id in ids]) for id in ids}
        folder.trials.drop(lambda record: record["id"] in lost)
    if any(map(_is_error, folder.retrains)):  # format 1 scored these
        if (folder / "summary.json").exists():
            folder.archive(f"{trials}-trials-with-errors")
        folder.retrains.drop(_is_error)


def resume(request: Request, prepared: Prepared, plan: Plan) -> None:
    folder, settings = request.folder, prepared.settings
    record, trials = folder.read("run.json"), plan.trials or settings.search.trials
    stored.require_same(settings, folder.path)
    for journal in (folder.trials, folder.rounds, folder.retrains):
        journal.mend()
    # Until a child has succeeded, the user's code may be mended: no result depends on it.
    if any(line["status"] == "ok" for journal in (folder.trials, folder.retrains) for line in journal):
        fingerprints.require_same(record["fingerprints"], prepared.fingerprints)
    else:
        fixed = {name: record["fingerprints"][name] for name in ("data", "list of functions")}
        fingerprints.require_same(fixed, prepared.fingerprints)
        record["fingerprints"] = prepared.fingerprints
    if trials < record["trials"]:
        raise InputError(f"search.trials={trials} would shorten this run of {record['trials']}. It can only grow.")
    _forget_failures(folder, settings.controller.m, record["trials"])
    if (folder / "summary.json").exists() and (done := folder.read("summary.json").get("trials", trials)) < trials:
        folder.archive(f"{done}-trials")
    reading = {name: value for name, value in to_mapping(settings.data).items() if name in stored.READING}
    record |= {"data": describe(request, prepared), "plan": plan.to_dict()}
    record |= {"trials": trials, "data_path": settings.data.path, "reading": reading}
    folder.write("run.json", record)


def update(folder: RunFolder, **changes: Any) -> None:
    folder.write("run.json", folder.read("run.json") | changes)
