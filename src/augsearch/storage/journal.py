"""Append-only JSON lines that survive a torn last line and notice any other damage."""

import json
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from augsearch.errors import InputError
from augsearch.files import replacing

Record = dict[str, Any]


def _checksum(record: Record) -> int:
    return zlib.crc32(json.dumps(record).encode())


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _entries(self) -> Iterator[tuple[Record, bytes]]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    record = json.loads(line)
                    intact = record.pop("checksum") == _checksum(record)
                except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                    intact = False
                if intact:
                    yield record, line
                elif line.endswith(b"\n") and line.strip():
                    raise InputError(
                        f"{self.path} is damaged at line {number}. Restore it, or delete that line to redo its work."
                    )

    def __iter__(self) -> Iterator[Record]:
        return (record for record, _ in self._entries())

    def mend(self) -> None:
        """Check every line, and cut off one that a crash left unfinished, so that appending is safe."""
        self._rewrite([line for _, line in self._entries()])

    def drop(self, unwanted: Callable[[Record], bool]) -> None:
        self._rewrite([line for record, line in self._entries() if not unwanted(record)])

    def sort(self) -> None:
        self._rewrite([line for _, line in sorted((record["id"], line) for record, line in self._entries())])

    def _rewrite(self, lines: list[bytes]) -> None:
        content = b"".join(line.rstrip() + b"\n" for line in lines)
        if self.path.exists() and content != self.path.read_bytes():
            with replacing(self.path) as file:
                file.write(content)

    def append(self, *records: Record) -> None:
        lines = "".join(json.dumps(record | {"checksum": _checksum(record)}) + "\n" for record in records)
        with self.path.open("a") as file:
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())


def comparable_reward(trial: Record) -> float:
    """Less what its fold adds to any reward."""
    return trial["reward"] - trial.get("fold_offset", 0)
