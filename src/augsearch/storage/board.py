"""TensorBoard events. They are written at once, with no thread that could outlive a full disk."""

import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from augsearch.policy.policy import Policy

METRICS = ("reward/best", "result/val_accuracy", "result/val_score")


class Board:
    """A resumed run logs everything again from its journals, so it starts from an empty folder."""

    def __init__(self, folder: Path, name: str = "") -> None:
        """TensorBoard names a run by its events' folder, so a sweep's runs have one that says what was swept."""
        folder = folder / re.sub(r"[^\w=,.+@\[\]-]", "_", name).encode()[:200].decode(errors="ignore")
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob("events.out.tfevents.*.augsearch"):
            stale.unlink()
        self._path = folder / f"events.out.tfevents.{int(time.time())}.augsearch"
        self._write(Event(wall_time=time.time(), file_version="brain.Event:2"))

    def _write(self, *events: Event) -> None:
        with self._path.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())

    def _log(self, step: int, *summaries: Any) -> None:
        self._write(*(Event(wall_time=time.time(), step=step, summary=entry) for entry in summaries))

    def scalars(self, step: int, values: Mapping[str, float | None]) -> None:
        self._log(step, *(summary.scalar(tag, value) for tag, value in values.items() if value is not None))

    def settings(self, flat: Mapping[str, Any]) -> None:
        shown = {key: v if isinstance(v, bool | int | float) else str(v) for key, v in flat.items()}
        self._log(0, *summary.hparams(shown, dict.fromkeys(METRICS, 0.0))[:2])

    def policy(self, step: int, policy: Policy, picture: np.ndarray) -> None:
        # Indented, which Markdown shows as it is.
        text = "\n".join(f"    {line}" for line in str(policy).splitlines())
        self._log(step, summary.text("policy/text", text), summary.image("policy/images", picture, dataformats="HWC"))
