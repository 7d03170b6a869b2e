"""The data of a run: a new split, the one that the run stored, or one that avoids what a policy's search saw."""

import contextlib
import dataclasses
from dataclasses import dataclass
from typing import Any

from augsearch.child.models import Expected
from augsearch.config import objects, stored
from augsearch.config.schema.data import DataSettings
from augsearch.config.schema.fields import from_mapping
from augsearch.data.dataset import Data, StoredSplits
from augsearch.data.load import load
from augsearch.data.readers.choose import read
from augsearch.data.readers.datamodule import Unpacked, is_datamodule, unpack
from augsearch.data.readers.objects import read as read_objects
from augsearch.data.seen import Seen
from augsearch.data.shape import one_proportion
from augsearch.data.source import TEST, TRAIN, VAL, Source
from augsearch.errors import InputError
from augsearch.policy.recipes import RECIPES
from augsearch.policy.scale import Scale
from augsearch.request import FROM_PYTHON, PYTHON, Request
from augsearch.seeding import seeded
from augsearch.storage.folder import RunFolder

_UNKNOWN_ORIGIN = (
    "No run of this policy was found, so test images cannot be checked against those that its search saw. "
    "If it has one, give the policy.json in that folder."
)


@dataclass(frozen=True)
class Opened:
    source: Source
    datamodule: Unpacked | None = None


def _built(settings: DataSettings) -> dict[int, Any]:
    if settings._target_ == PYTHON:
        raise InputError(f"This run's data {FROM_PYTHON}")
    make, built = objects.find("data._target_", settings._target_), {}
    for part, extra in {TRAIN: {}, VAL: settings.val_args, TEST: settings.test_args}.items():
        if part == TRAIN or extra:
            given = objects.arguments("data.args", settings.args | extra)
            try:
                built[part] = make(**given)
            except Exception as error:
                raise InputError(f"{settings._target_} failed with data.args={given}. {objects.cause(error)}") from None
    return built


def open_source(settings: DataSettings, task: str, given: dict[int, Any]) -> Opened:
    """`given` holds the splits that came from Python."""
    if objects.find("data.reader._target_", settings.reader.get("_target_")) is not read_objects:
        return Opened(read(settings, task))
    with seeded(settings.split_seed):  # so that a random_split in the user's code falls the same way on resuming
        given = given or _built(settings)
    if not is_datamodule(given[TRAIN]):
        return Opened(read_objects(given, settings, task))
    if len(given) > 1:
        raise InputError("A DataModule gives its own splits. Leave out val and test, or their arguments.")
    unpacked = unpack(given[TRAIN], settings.split_seed)
    return Opened(unpacked.read(settings, task), unpacked)


def _stored_splits(folder: RunFolder) -> StoredSplits:
    record = folder.read("run.json")
    ids = {name: own for name, own in folder.read("splits.json").items() if name != "format"}
    channels, height, width = record["data"]["shape"]
    scale = record["scale"] and Scale(**record["scale"])
    return StoredSplits(ids, (channels, height, width), scale, record["data"].get("resize", "squeeze"))


def _as_in_run(source: Source, settings: DataSettings, folder: RunFolder) -> Data | None:
    """The run's own splits, if the source has those very images under the same names."""
    try:
        data = load(source, settings, stored=_stored_splits(folder))
    except InputError:
        return None
    return data if data.fingerprint == folder.read("run.json")["fingerprints"]["data"]["digest"] else None


def _seen_by(origin: RunFolder, same: Data | None, source: Source, given: DataSettings) -> Seen:
    if (origin / "seen.npz").exists():
        return Seen.from_arrays(origin.read_arrays("seen.npz"))
    # Runs of format 1 hold only their images' names, so the images are read again: from this source, or their own.
    same = same or _as_in_run(source, given, origin)
    settings = from_mapping(DataSettings, stored.latest(origin.path, origin.read("run.json"))["data"])
    with contextlib.suppress(InputError):
        same = same or _as_in_run(open_source(settings, source.task, {}).source, settings, origin)
    if same is None:
        raise InputError(
            f"The data has changed since the run in {origin.path}, which did not record the images that it saw, so "
            "they cannot be kept out of the test set. Give the data as it was; or, for other images altogether, "
            "evaluate a copy of policy.json."
        )
    return same.seen


def _is_split_as(origin: RunFolder, request: Request, source: Source) -> bool:
    """Whether the same splits are asked of as many images."""
    run, settings = stored.load(origin.path), request.settings
    keys = ("split_seed", "train_size", "val_size", "test_size", "near_copies")
    same_sizes = all(run["data"][key] == getattr(settings.data, key) for key in keys)
    same_count = origin.read("run.json")["data"].get("images", len(source.ids)) == len(source.ids)
    return same_sizes and same_count and run["verdict"]["train_size"] == settings.verdict.train_size


def _for_evaluation(request: Request, origin: RunFolder, source: Source, expected: Expected) -> Data:
    """It goes by which images they are, and never by which settings differ from the run's."""
    settings = request.settings.data
    same = _as_in_run(source, settings, origin) if _is_split_as(origin, request, source) else None
    seen = _seen_by(origin, same, source, settings)
    if same is None:
        data = load(source, settings, request.settings.verdict.train_size, expected.side, crop=expected.crop, seen=seen)
    else:
        # The same images, as this child is to get them.
        side = settings.image_size or expected.side
        shape = (same.shape[0], side, side) if side else same.shape
        crop = expected.crop and not one_proportion([own[1:] for own in source.pixels.shapes()])
        wanted = dataclasses.replace(_stored_splits(origin), shape=shape, resize="crop" if crop else "squeeze")
        is_alike = shape == same.shape and (settings.resize or crop == (same.resize == "crop"))
        data = same if is_alike else load(source, settings, stored=wanted)
    return dataclasses.replace(data, seen=seen | data.seen)  # its own policy.json may be evaluated in turn


def load_data(request: Request, source: Source, expected: Expected) -> Data:
    settings = request.settings
    if request.resuming:
        return load(source, settings.data, stored=_stored_splits(request.folder))
    if request.origin:
        return _for_evaluation(request, request.origin, source, expected)
    data = load(source, settings.data, settings.verdict.train_size, expected.side, crop=expected.crop)
    may_be_searched = settings.policy and settings.policy not in RECIPES
    return dataclasses.replace(data, notes=[*data.notes, _UNKNOWN_ORIGIN]) if may_be_searched else data
