"""Pixels in image files: decoded in parallel, once, into a memory-mapped cache."""

import hashlib
import json
from collections import Counter
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock

from augsearch.config.schema.data import DataSettings
from augsearch.cores import usable_cores
from augsearch.data.decode import decode, own_limit, why_unreadable
from augsearch.data.file_sample import sampled
from augsearch.data.frames import Frame, size_of
from augsearch.data.source import spread
from augsearch.errors import InputError
from augsearch.files import cache_folder, replacing, write_json

CACHE_BYTES = 20 * 2**30  # beyond this, the entries used longest ago go
_CACHE_FORMAT = 2


class FilePixels:
    def __init__(self, root: Path, names: list[str], settings: DataSettings) -> None:
        self._root, self._names = root, names
        self.floats = False
        with own_limit():
            self.sample = sampled([self._path(index) for index in spread(len(names))], settings)

    def _path(self, index: int) -> Path:
        return self._root / self._names[index]

    def shapes(self) -> list[tuple[int, int, int]]:
        return self.sample.shapes

    def identities(self) -> Sequence[Hashable]:
        """Only files of equal length are opened, and only those that also end alike are read whole."""
        keys: list[Hashable] = [self._stamp(index)[0] for index in range(len(self._names))]
        for tail in (4096, None):
            counts = Counter(keys)
            for index in [index for index, key in enumerate(keys) if counts[key] > 1]:
                try:
                    with self._path(index).open("rb") as file:
                        file.seek(max(0, file.seek(0, 2) - tail) if tail else 0)
                        keys[index] = keys[index], hashlib.sha1(file.read(), usedforsecurity=False).digest()
                except OSError:
                    keys[index] = self._names[index]
        return keys

    def _stamp(self, index: int) -> tuple[int, ...]:
        """Changes with the file. The change time catches tools that restore the modification time."""
        try:
            status = self._path(index).stat()
        except OSError:
            return (-1,)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def read(self, indices: np.ndarray, frames: Sequence[Frame]) -> list[list[np.ndarray] | str]:
        files = [(self._names[index], *self._stamp(index)) for index in indices]
        key = json.dumps([_CACHE_FORMAT, str(self._root.resolve()), frames, self.sample.options, files])
        name = hashlib.sha256(key.encode()).hexdigest()
        # Parallel jobs decode once, and all the cores are in use anyway.
        with cache_folder("images") as folder, FileLock(folder / "lock"):
            listing, content = folder / f"{name}.json", folder / f"{name}.bin"
            if not (listing.exists() and content.exists()):
                self._fill(listing, content, indices, frames)
                _prune(folder, keep=content)
            content.touch()
            stored = json.loads(listing.read_bytes())
            values = np.asarray(np.memmap(content, np.uint8, "r"))
        self.floats |= stored["floats"]

        def views(spans: list[Any]) -> list[np.ndarray]:
            pairs = zip(spans, map(size_of, frames), strict=True)
            return [values[start:stop].view(kind).reshape(-1, *size) for (start, stop, kind), size in pairs]

        return [item if isinstance(item, str) else views(item) for item in stored["images"]]

    def _fill(self, listing: Path, content: Path, indices: np.ndarray, frames: Sequence[Frame]) -> None:
        def attempt(index: int) -> tuple[list[np.ndarray], bool] | str:
            try:
                return decode(self._path(index), frames, self.sample.options)
            except (InputError, MemoryError):
                raise
            except Exception as error:  # decoders raise many types for a damaged file
                return why_unreadable(error)

        images: list[object] = []
        floats = False
        with own_limit(), replacing(content) as file, ThreadPoolExecutor(usable_cores()) as pool:
            file.write(bytes(8))  # an empty file cannot be mapped
            for outcome in pool.map(attempt, indices):
                if isinstance(outcome, str):
                    images.append(outcome)
                    continue
                images.append([_written(file, image) for image in outcome[0]])
                floats |= outcome[1]
        write_json(listing, {"floats": floats, "images": images})


def _written(file: IO[bytes], image: np.ndarray) -> tuple[int, int, str]:
    start = file.tell()
    return start, start + file.write(image.tobytes()), image.dtype.name


def _prune(folder: Path, keep: Path) -> None:
    total = 0
    for path in sorted(folder.glob("*.bin"), key=lambda path: -path.stat().st_mtime):
        total += path.stat().st_size
        if total > CACHE_BYTES and path != keep:
            path.unlink()
            with suppress(FileNotFoundError):
                path.with_suffix(".json").unlink()
