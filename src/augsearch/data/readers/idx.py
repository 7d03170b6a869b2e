"""A folder of IDX files, the format of MNIST, gzipped or not."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.arrays import from_arrays
from augsearch.data.readers.unlabelled import without_unlabelled
from augsearch.data.source import PARTS, TEST, TRAIN, Source, some
from augsearch.errors import InputError

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def _array(path: Path, max_gigabytes: float) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            zeros, code, axes = struct.unpack(">HBB", file.read(4))
            if zeros or code not in _TYPES:
                raise ValueError("it does not start as one")
            shape, kind = struct.unpack(f">{axes}I", file.read(4 * axes)), np.dtype(_TYPES[code])
            length = math.prod(shape) * kind.itemsize
            if length > max_gigabytes * 1e9:
                raise ValueError(f"its {length / 1e9:.3g} GB are above data.max_gigabytes")
            if len(content := file.read(length)) < length:
                raise ValueError("it is cut short")
            return np.frombuffer(content, kind).reshape(shape)
    except (ValueError, OSError, EOFError, struct.error, zlib.error) as error:
        raise InputError(f"Cannot read {path} as an IDX file: {error}.") from None


def read(folder: Path, settings: DataSettings, task: str = "auto") -> Source:
    if not folder.is_dir():
        raise InputError(f"data=idx needs the folder that holds the files, not {folder}.")
    # Where a file is there both packed and unpacked, they are one.
    files = {path.name.lower().removesuffix(".gz"): path for path in sorted(folder.iterdir()) if path.is_file()}
    names = [name for name in files if re.match(r"[^.].*(idx|ubyte)", name) and "images" in name]
    if not names:
        raise InputError(f"{folder} holds no IDX images, such as train-images-idx3-ubyte.gz.")
    found = {}
    for name in names:
        labels = re.sub(r"idx\d", "idx1", name.replace("images", "labels"))
        if labels not in files:
            raise InputError(f"{files[name]} has no labels beside it. Expected {labels}.")
        known = PARTS | {"t10k": TEST}
        part = next((known[word] for word in re.split(r"[\W_]", name) if word in known), TRAIN)
        found[part if len(names) > 1 else TRAIN] = files[name], files[labels]
    if len(found) < len(names) or TRAIN not in found:
        raise InputError(f"Cannot tell which of {some(names)} in {folder} is the training set. Keep one set.")
    limit = settings.max_gigabytes
    pairs = {part: (_array(x, limit), _array(y, limit)) for part, (x, y) in sorted(found.items())}
    return without_unlabelled(from_arrays(pairs, settings.channels, task), settings.missing_labels)
