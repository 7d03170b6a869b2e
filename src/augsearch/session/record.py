"""run.json and the other files that describe a run from its start."""

import platform
from datetime import datetime
from importlib import metadata
from typing import Any

import numpy as np

from augsearch.config import stored
from augsearch.data.dataset import Data
from augsearch.errors import InputError
from augsearch.session.prepare import Prepared
from augsearch.session.request import Request
from augsearch.storage import fingerprints
from augsearch.storage.folder import RunFolder

_LIBRARIES = ("augsearch", "torch", "torchvision", "pytorch-lightning", "hydra-core", "numba", "numpy")
_SAMPLE = 8


def sample(data: Data) -> np.ndarray:
    """A few training images, of different classes where possible, for galleries."""
    labels = data.train.labels
    turns = np.empty(len(labels), int)  # each image's place within its class
    for label in np.unique(labels):
        turns[labels == label] = np.arange(np.count_nonzero(labels == label))
    return data.train.images[np.lexsort((labels, turns))[:_SAMPLE]]


def _described(data: Data) -> dict[str, Any]:
    splits = {"train": data.train, "val": data.val, "test": data.test}
    counts = {name: np.bincount(split.labels, minlength=len(data.classes)) for name, split in splits.items()}
    return {
        "classes": data.classes,
        "shape": list(data.shape),
        **{name: len(split) for name, split in splits.items()},
        "per_class": {name: values.tolist() for name, values in counts.items()},
        "notes": data.notes,
    }


def begin(request: Request, folder: RunFolder, prepared: Prepared) -> dict[str, Any]:
    data, settings = prepared.data, request.settings
    record = {
        "began": datetime.now().astimezone().isoformat(timespec="seconds"),
        "overrides": [text for text in request.overrides if not text.startswith("hydra.")],
        "workdir": str(request.workdir),
        "data_path": settings.data.path,
        "trials": settings.search.trials,
        "data": _described(data),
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
        folder.write_arrays("sample.npz", {"images": sample(data)})
        folder.write("run.json", record)  # last: with it, the folder holds a run
    return record


def resume(request: Request, folder: RunFolder, prepared: Prepared) -> dict[str, Any]:
    record, trials = folder.read("run.json"), request.settings.search.trials
    fingerprints.require_same(record["fingerprints"], prepared.fingerprints)
    stored.require_same(request.settings, folder.path)
    for journal in (folder.trials, folder.rounds, folder.retrains):
        journal.mend()
    if trials < record["trials"]:
        raise InputError(f"search.trials={trials} would shorten this run of {record['trials']}. It can only grow.")
    if (folder / "summary.json").exists() and (done := folder.read("summary.json").get("trials", trials)) < trials:
        folder.archive(done)
    record |= {"trials": trials, "data_path": request.settings.data.path}
    folder.write("run.json", record)
    return record
