"""The files of a run, and who may write them."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from augsearch.errors import InputError
from augsearch.files import replacing, write_json
from augsearch.storage.journal import Journal

FORMAT = 1
_OUTCOME = ("policy.json", "predictions.npz", "gallery.npz", "report.html", "summary.json")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.trials = Journal(self / "trials.jsonl")
        self.rounds = Journal(self / "rounds.jsonl")  # what the controller asked for, and how it stood
        self.retrains = Journal(self / "retrains.jsonl")  # children of the play-off and the verdict

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def started(self) -> bool:
        return (self / "run.json").exists()

    def finished(self) -> bool:
        """With a summary, and with every trial that the summary counts."""
        if not (self / "summary.json").exists():
            return False
        return sum(1 for _ in self.trials) == self.read("summary.json").get("trials", 0)

    def require_run(self) -> None:
        if not self.started:
            raise InputError(f"{self.path} is not a run folder: it has no run.json.")

    def require_unused(self) -> None:
        """A start that was cut short before run.json holds no work, and may be replaced."""
        if self.started:
            raise InputError(
                f"{self.path} already holds a run. Choose another hydra.run.dir, or use `augsearch resume`."
            )
        own: tuple[str, ...] = (
            *_OUTCOME,
            "trials.jsonl",
            "rounds.jsonl",
            "retrains.jsonl",
            "best_so_far.json",
            "tensorboard",
            "weights",
            "answers",
            "children",
            "errors.log",
        )
        own += () if (self / ".starting").exists() else ("config.yaml", "splits.json", "sample.npz", "seen.npz")
        if taken := [name for name in own if (self / name).exists()]:
            raise InputError(f"{self.path} already holds {taken[0]}. Choose another hydra.run.dir.")

    @contextmanager
    def starting(self) -> Iterator[None]:
        (self / ".starting").touch()
        yield
        (self / ".starting").unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock however the process ends."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = FileLock(self / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is running in {self.path}. Stop it first.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from None
        with held:
            for draft in self.path.glob(".????????????????????????????????.draft"):
                draft.unlink()
            yield

    def remove_if_empty(self) -> None:
        """After bad input, nothing is left to tidy up."""
        with suppress(OSError, InputError):
            if {entry.name for entry in self.path.iterdir()} <= {".lock"} and self.path != Path.cwd():
                with self.locked():
                    (self / ".lock").unlink()
                self.path.rmdir()

    def read(self, name: str) -> dict[str, Any]:
        try:
            document = json.loads((self / name).read_bytes())
            version = document["format"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self / name} is missing or damaged ({error}).") from None
        if version != FORMAT:
            raise InputError(f"{self / name} has format {version}, and this augsearch reads format {FORMAT}.")
        return document

    def write(self, name: str, document: Mapping[str, Any]) -> None:
        write_json(self / name, {"format": FORMAT, **document})

    def write_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        (self / name).parent.mkdir(exist_ok=True)
        with replacing(self / name) as file:
            if name.endswith(".npz"):
                np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
            else:
                file.write(safetensors.save({key: np.array(a, order="C") for key, a in arrays.items()}))

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        try:
            with np.load(self / name, allow_pickle=False) as archive:
                return dict(archive)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self / name} is missing or damaged ({error}).") from None

    def write_children(self, files: Mapping[str, bytes]) -> None:
        """The logs of children that trained on another machine."""
        for name, content in files.items():
            path = self / "children" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def log_error(self, child: str, text: str) -> None:
        with (self / "errors.log").open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"== {child}\n{text.rstrip()}\n\n")

    def checkpoint(self) -> dict[str, np.ndarray] | None:
        """It only saves time: without it, the controller learns again from the journals."""
        try:
            return safetensors.load((self / "controller.safetensors").read_bytes())
        except (OSError, SafetensorError):
            return None

    def archive(self, name: str) -> None:
        """Keep a finished run's outcome before it goes on. Without a summary, the run is unfinished."""
        home = self / "history" / name
        home.mkdir(parents=True, exist_ok=True)
        for source in (self / name for name in _OUTCOME if (self / name).exists()):
            with replacing(home / source.name) as file:
                file.write(source.read_bytes())
        (self / "summary.json").unlink()

    def earlier_verdicts(self) -> int:
        return len(list(self.path.glob("history/*/predictions.npz")))
