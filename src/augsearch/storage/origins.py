"""Which run a policy comes from, so that `evaluate` never tests it on images that its search saw."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from augsearch.errors import InputError
from augsearch.files import cache_folder
from augsearch.storage.folder import RunFolder


def home_of(policy: str) -> RunFolder | None:
    """The run that a policy file lies in. The run's folder may stand for the file."""
    path = Path(policy)
    folder = (path if path.is_dir() else path.parent).absolute()
    if folder.parent.name == "history":
        folder = folder.parents[1]
    return RunFolder(folder) if path.exists() and (folder / "run.json").exists() else None


def _digest(policy: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps({**policy, "scale": None}, sort_keys=True).encode()).hexdigest()


def remember(policy: Mapping[str, Any], folder: RunFolder) -> None:
    """In the user's cache, for copies of the file and for Policy objects, which do not name their run."""
    with suppress(OSError, InputError), cache_folder("origins") as origins:
        (origins / _digest(policy)).write_bytes(os.fsencode(folder.path))


def recall(policy: Mapping[str, Any]) -> RunFolder | None:
    """The latest run on this machine that found this policy, if it is still in its place."""
    with suppress(OSError, InputError), cache_folder("origins") as origins:
        folder = RunFolder(Path(os.fsdecode((origins / _digest(policy)).read_bytes())))
        files = [folder / "policy.json", *folder.path.glob("history/*/policy.json")]
        if folder.started and any(_digest(json.loads(file.read_bytes())) == _digest(policy) for file in files):
            return folder
    return None
