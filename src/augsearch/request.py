"""What the user asked for, checked. Nothing slow is loaded yet, so mistakes are told at once."""

import copy
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from augsearch.config import checks, options, stored
from augsearch.config.compose import Composed
from augsearch.config.overrides import typed_keys
from augsearch.config.schema.run import Settings
from augsearch.errors import InputError, unknown
from augsearch.policy import policy_file
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import FIXED_RECIPES, RECIPES
from augsearch.storage import origins
from augsearch.storage.folder import RunFolder

PYTHON = "<python>"  # in the config, stands for an object that was passed from Python
FROM_PYTHON = "came from Python. Pass it again to augsearch.resume or augsearch.evaluate."


@dataclass(frozen=True)
class Objects:
    """What was passed from Python."""

    data: dict[int, Any] = field(default_factory=dict)  # by split
    model: Callable[..., Any] | None = None
    policy: Policy | None = None
    rivals: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    settings: Settings
    folder: RunFolder
    composed: Composed  # what was typed
    objects: Objects
    workdir: Path  # where the user's own code and relative paths are
    resuming: bool
    origin: RunFolder | None = None  # for `evaluate`: the run that found the policy
    swept: tuple[str, ...] = ()  # the keys that its sweep varies
    lock_folder: Path | None = None  # shared with the other jobs of its sweep
    began: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Outcome:
    policy: Policy
    run_dir: Path
    summary: dict[str, Any] = field(repr=False)  # as in summary.json

    @property
    def verdict(self) -> dict[str, Any] | None:
        return self.summary.get("verdict")


def _workdir(folder: RunFolder) -> Path:
    before = Path(folder.read("run.json")["workdir"])
    return before if before.is_dir() else Path.cwd()


def _with_objects(document: dict[str, Any], objects: Objects) -> dict[str, Any]:
    """Objects from Python take the place of a run's reader or net, and keep its other settings."""
    document = copy.deepcopy(document)
    for group, given in (("data", objects.data), ("child", objects.model)):
        if given:
            custom = options.option(group, "custom")
            kept = {key: value for key, value in document[group].items() if key in custom and key != "reader"}
            document[group] = custom | kept | {"_target_": PYTHON}
    if objects.rivals:
        marked = [PYTHON + name for name in objects.rivals]
        document["verdict"]["rivals"] = list(dict.fromkeys([*document["verdict"]["rivals"], *marked]))
    return document


def _request(
    document: dict[str, Any], composed: Composed, objects: Objects, workdir: Path, origin: RunFolder | None = None
) -> Request:
    typed = typed_keys(composed.overrides)
    if objects.data:
        ignored = ["data._target_", "data.args", "data.val_args", "data.test_args", "data.path", "data.images"]
        checks.refuse(ignored, typed, "on data from Python.")
    if objects.model:
        ignored = ["child._target_", "child.name", "child.pretrained"]
        checks.refuse(ignored, typed, "on a model from Python.")
    for group, given in (("data", objects.data), ("child", objects.model)):
        if given and composed.choices[group] != "custom":
            raise InputError(f"{group}={composed.choices[group]} cannot act beside the one that came from Python.")
    document = _with_objects(document, objects)
    if isinstance(path := document["data"].get("path"), str):
        document["data"]["path"] = str(Path(path).expanduser().absolute())
    if isinstance(images := document["data"].get("images"), str) and Path(images).is_dir():  # else beside the table
        document["data"]["images"] = str(Path(images).absolute())
    settings, folder = checks.to_settings(document), RunFolder(composed.folder)
    resuming = settings.search.resume and folder.started
    return Request(settings, folder, composed, objects, workdir, resuming, origin)


def for_search(composed: Composed, objects: Objects) -> Request:
    if composed.document.get("policy"):
        raise InputError("policy= belongs to `augsearch evaluate`. A search finds its own.")
    return _request(composed.document, composed, objects, Path.cwd())


def _origin_of_copy(name: str, policy: Policy | None) -> RunFolder | None:
    """A file's functions may not be registered yet, so it is compared as plain JSON."""
    if policy:
        return origins.recall(policy.to_dict())
    try:
        document = policy_file.read(Path(name))
    except InputError as error:
        raise InputError(f"Cannot load the policy {name}: {error}") from None
    return origins.recall(document) if isinstance(document, dict) else None


def _require_data(name: str, request: Request) -> None:
    """A policy that does not lie in its run was hardly meant for the bundled digits."""
    composed, policy = request.composed, request.objects.policy
    if "data" in typed_keys(composed.overrides) or "experiment" in composed.choices:
        return
    if composed.choices["data"] != "mnist_sample" or policy in [Policy.preset(recipe) for recipe in FIXED_RECIPES]:
        return
    if policy and request.origin and stored.load(request.origin.path)["data"]["reader"] == request.settings.data.reader:
        return
    subject = "A Policy object" if policy else f"{name} is not in a run folder, so it"
    raise InputError(
        f"{subject} does not tell what data to evaluate on. Give it, as in data=folder data.path=photos, "
        "or data=mnist_sample for the bundled digits."
    )


def for_evaluation(composed: Composed, objects: Objects) -> Request:
    name = PYTHON if objects.policy else str(composed.document.get("policy") or "")
    if not name:
        raise InputError("evaluate needs policy=FILE or policy=RECIPE, such as policy=randaugment.")
    is_recipe = name in RECIPES
    if not (is_recipe or objects.policy or Path(name).suffix or os.path.lexists(name)):
        raise unknown("recipe", name, RECIPES)
    home = None if is_recipe or objects.policy else origins.home_of(name)
    origin = home or (None if is_recipe else _origin_of_copy(name, objects.policy))
    run = stored.latest(origin.path, origin.read("run.json")) if origin else {}
    document = stored.inherited(run, composed) if home else copy.deepcopy(composed.document)
    if not (is_recipe or objects.policy):
        path = Path(name)
        name = str((path / "policy.json" if path.is_dir() else path).absolute())
    document["policy"] = name

    typed = typed_keys(composed.overrides)
    # The run's code is in its working directory, and any that is named now in this one.
    workdir = _workdir(home) if home and not any("_target_" in key for key in typed) else Path.cwd()
    request = _request(document, composed, objects, workdir, origin)
    checks.refuse_searching(typed, document, run)
    if request.settings.child.log_curves:
        checks.refuse(["child.log_curves"], typed, "in `evaluate`. Use logger=tensorboard.")
    if not request.settings.verdict.seeds:
        raise InputError("verdict.seeds=0 leaves nothing to evaluate.")
    if not (home or is_recipe):
        _require_data(name, request)
    return request


def for_resuming(composed: Composed, objects: Objects) -> Request:
    folder = RunFolder(composed.folder)
    folder.require_run()
    record = folder.read("run.json")
    return _request(stored.resumed(stored.latest(folder.path, record), composed), composed, objects, _workdir(folder))
