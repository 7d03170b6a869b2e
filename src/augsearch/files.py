"""Writing files so that a crash never leaves half of one, and where caches live."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import platformdirs

from augsearch.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        # File names that are not UTF-8 arrive as lone surrogates.
        file.write(text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


@contextmanager
def cache_folder(name: str) -> Iterator[Path]:
    """A folder in the cache. An OSError within the block is put down to the cache."""
    folder = Path(os.environ.get("AUGSEARCH_CACHE") or platformdirs.user_cache_dir("augsearch")) / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache in {folder.parent}: {error.strerror or error}. "
            "Set AUGSEARCH_CACHE to a folder that you can write to, with room to spare."
        ) from None
