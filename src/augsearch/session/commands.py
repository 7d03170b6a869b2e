"""Requests for the three commands that train. Nothing slow is loaded yet, so mistakes are told at once."""

from collections.abc import Sequence
from pathlib import Path

from augsearch.config import stored
from augsearch.config.schema.run import Settings
from augsearch.errors import InputError
from augsearch.session.request import Request
from augsearch.storage.folder import RunFolder


def _workdir(folder: RunFolder) -> Path:
    before = Path(folder.read("run.json")["workdir"])
    return before if before.is_dir() else Path.cwd()


def _request(settings: Settings, folder: Path, overrides: Sequence[str]) -> Request:
    if settings.data.path:
        settings.data.path = str(Path(settings.data.path).expanduser().absolute())
    run = RunFolder(folder)
    resuming = settings.search.resume and run.started
    if not resuming:
        run.require_unused()
    return Request(settings, run.path, overrides, resuming)


def for_search(settings: Settings, folder: Path, overrides: Sequence[str]) -> Request:
    if settings.policy:
        raise InputError("policy= belongs to `augsearch evaluate`. A search finds its own.")
    return _request(settings, folder, overrides)


def for_evaluation(settings: Settings, folder: Path, overrides: Sequence[str]) -> Request:
    if not settings.policy:
        raise InputError("evaluate needs policy=FILE or policy=RECIPE, such as policy=randaugment.")
    if not settings.verdict.seeds:
        raise InputError("verdict.seeds=0 leaves nothing to evaluate.")
    home = stored.home_of(settings.policy)
    if home:
        settings = stored.inherit(settings, overrides, home)
    path = Path(settings.policy or "")
    if path.is_file() or home:
        settings.policy = str((path / "policy.json" if path.is_dir() else path).absolute())
    request = _request(settings, folder, overrides)
    if home and not any("_target_" in override for override in overrides):
        request.workdir = _workdir(RunFolder(home))
    reshaping = ("data", "experiment", "verdict.train_size", "child=", "child.name", "child.pretrained")
    if home and not any(override.lstrip("+").startswith(reshaping) for override in overrides):
        request.fingerprint = RunFolder(home).read("run.json")["fingerprints"]["data"]["digest"]
    return request


def for_resuming(folder: Path, overrides: Sequence[str]) -> Request:
    run = RunFolder(folder)
    run.require_run()
    record = run.read("run.json")
    settings = stored.resumed(run.path, overrides, record["trials"], record["data_path"])
    settings.search.resume = True
    request = _request(settings, folder, overrides)
    request.workdir = _workdir(run)
    return request
