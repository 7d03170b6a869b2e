"""A NumPy archive, with plain, MedMNIST's or Keras's names for its arrays."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.arrays import from_arrays
from augsearch.data.source import PARTS, TRAIN, Source, some
from augsearch.errors import InputError

_KEYS = [
    (TRAIN, "images", "labels"),
    (TRAIN, "x", "y"),
    *((part, f"{name}_images", f"{name}_labels") for name, part in PARTS.items()),
    *((part, f"x_{name}", f"y_{name}") for name, part in PARTS.items()),
]


def read(path: Path, settings: DataSettings) -> Source:
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .npz file. Write one with numpy.savez.")
    with np.load(path, allow_pickle=False) as archive:
        gigabytes = sum(member.file_size for member in archive.zip.infolist()) / 1e9
        if gigabytes > settings.max_gigabytes:
            raise InputError(f"{path} unpacks to {gigabytes:.3g} GB, above the limit. Raise data.max_gigabytes.")
        keys = {key.lower(): key for key in archive.files}

        def array(key: str) -> np.ndarray:
            if key not in keys:
                raise InputError(f"{path} has no '{key}' array. It has: {some(archive.files, 8)}.")
            try:
                return archive[keys[key]]
            except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                pickled = "it holds Python objects, which are never unpickled. Save numbers or .astype(str)"
                why = pickled if "allow_pickle" in str(error) else error
                raise InputError(f"Cannot read '{keys[key]}' in {path}: {why}.") from None

        present = [names for names in _KEYS if names[1] in keys] or _KEYS[:1]
        pairs = {part: (array(images), array(labels)) for part, images, labels in sorted(present)}
    if len(pairs) < len(present) or TRAIN not in pairs:
        found = some([images for _, images, _ in present])
        raise InputError(f"{path} must hold one set of training images, but has: {found}.")
    return from_arrays(pairs, settings.channels)
