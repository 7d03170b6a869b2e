"""A NumPy archive, with plain, MedMNIST's or Keras's names for its arrays."""

import dataclasses
import re
import zipfile
import zlib
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import Columns, DataSettings
from augsearch.data.arrays import from_arrays
from augsearch.data.readers import column_roles, column_values
from augsearch.data.readers.names import split_in
from augsearch.data.readers.unlabelled import without_unlabelled
from augsearch.data.source import PARTS, SEGMENTATION, TRAIN, Source, some
from augsearch.errors import InputError

_KEYS = [
    (TRAIN, "images", "labels"),
    (TRAIN, "x", "y"),
    *((part, f"{name}_images", f"{name}_labels") for name, part in PARTS.items()),
    *((part, f"x_{name}", f"y_{name}") for name, part in PARTS.items()),
]
_SPLIT_AFFIX = re.compile(f"^({'|'.join(PARTS)})_|_({'|'.join(PARTS)})$")
_MOST_BYTES_PER_VALUE = 4096  # an array with more for each image is no column, and is not unpacked


class _Archive:
    def __init__(self, file: np.lib.npyio.NpzFile) -> None:
        self._file = file
        self.keys = {key.lower(): key for key in file.files}
        members = file.zip.infolist() if file.zip else []
        self._bytes = {member.filename.lower().removesuffix(".npy"): member.file_size for member in members}

    def array(self, key: str) -> np.ndarray:
        if key not in self.keys:
            if masks := [name for name in self.keys if "mask" in name and "label" in key]:
                raise InputError(f"the images have '{masks[0]}' but no '{key}'. {SEGMENTATION}")
            advice = " Rename one, or set data.columns.label." if "label" in key or key[0] == "y" else ""
            raise InputError(f"there is no '{key}' array among {some(self._file.files, 12)}.{advice}")
        try:
            return self._file[self.keys[key]]
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            pickled = "it holds Python objects, which are never unpickled. Save numbers or .astype(str)"
            why = pickled if "allow_pickle" in str(error) else error
            raise InputError(f"cannot read '{self.keys[key]}': {why}.") from None

    def for_part(self, name: str, part: int) -> str | None:
        """The key that holds `name` for one split, as `train_groups` or `groups_train`."""
        found = (key for key in self.keys if _SPLIT_AFFIX.sub("", key) == name and split_in(key)[0] == part)
        return next(found, None)

    def column(self, keys: Sequence[str | None], lengths: list[int]) -> list[str] | None:
        """Those arrays end to end, if each has one value for each image of its split."""
        cells = []
        for key, length in zip(keys, lengths, strict=True):
            if key is None or self._bytes[key] > _MOST_BYTES_PER_VALUE * length:
                return None
            array = self.array(key)
            if array.shape not in ((length,), (length, 1)):
                return None
            cells += array.ravel().astype(str).tolist()
        return cells


def _suggested_role(name: str) -> str | None:
    part, rest = split_in(name)
    if part is not None and rest in ("", "idx", "index", "indices", "ids", "is", "mask"):  # as `test_idx`
        return "split"
    return next((role for role in ("split", "group") if column_roles.named_for(role, [name])), None)


def _columns(
    archive: _Archive, names: dict[str, str], lengths: dict[int, int], wanted: Columns
) -> dict[str, list[str]]:
    """The other arrays that have a value for each image. One that looks like a split or groups must be such."""
    cells = {}
    for key, name in names.items():
        keys = [archive.for_part(name, part) for part in lengths] if name != key or len(lengths) > 1 else [key]
        role = _suggested_role(name)
        needed = role and not getattr(wanted, role)
        try:
            column = archive.column(keys, list(lengths.values()))
        except InputError:
            if needed or name in (wanted.split, wanted.group):
                raise
            continue
        if column:
            cells[name] = column
        elif needed:
            raise InputError(
                f"'{key}' looks like a {role}, but does not give every image one value. "
                f"Make it do so, or set data.columns.{role}=none."
            )
    return cells


def _image_keys(archive: _Archive) -> dict[int, tuple[str, str]]:
    """The key of each split's images, and the usual one for their labels."""
    present = sorted(names for names in _KEYS if names[1] in archive.keys) or _KEYS[:1]
    found = {part: (images, labels) for part, images, labels in present}
    if len(found) < len(present) or TRAIN not in found:
        raise InputError(f"one set of training images is needed, but there are: {some([key[1] for key in present])}.")
    return found


def _target_keys(
    archive: _Archive, usual: dict[int, tuple[str, str]], wanted: Columns, task: str
) -> tuple[dict[int, list[str]], str]:
    """The keys of each split's targets; and the task, which masks without labels settle."""

    def key_of(name: str, part: int) -> str | None:
        name = name.lower()
        return name if name in archive.keys and len(usual) == 1 else archive.for_part(name, part)

    role, names = wanted.targets()
    masks = [name for name in ("masks", "mask") if key_of(name, TRAIN)]
    if masks and not names and (task == "segmentation" or (task == "auto" and usual[TRAIN][1] not in archive.keys)):
        role, names, task = "mask", masks[:1], "segmentation"
    keys: dict[int, list[str]] = {part: [] if names else [labels] for part, (_, labels) in usual.items()}
    for part, name in product(usual, names):
        if not (key := key_of(name, part)):
            raise InputError(
                f"data.columns.{role}={name} is not among {some(list(archive.keys), 12)}, for '{usual[part][0]}'."
            )
        keys[part].append(key)
    return keys, task


def _targets(archive: _Archive, keys: list[str]) -> np.ndarray:
    arrays = [archive.array(key) for key in keys]
    if len(arrays) == 1:
        return arrays[0]
    if any(array.shape not in ((arrays[0].size,), (arrays[0].size, 1)) for array in arrays):
        raise InputError(f"each of {some(keys)} must have one value for each image.")
    return np.column_stack(arrays)


def _read(archive: _Archive, settings: DataSettings, task: str) -> Source:
    wanted = settings.columns
    keys = _image_keys(archive)
    targets, task = _target_keys(archive, keys, wanted, task)
    pairs = {part: (archive.array(images), _targets(archive, targets[part])) for part, (images, _) in keys.items()}
    source = from_arrays(pairs, settings.channels, task, settings.ignore_index, wanted.labels or None)
    used = [key for part, (images, _) in keys.items() for key in (images, *targets[part])]
    # Beside `train_images`, the arrays `train_groups` and `test_groups` make one column, `groups`.
    by_split = _SPLIT_AFFIX.search(keys[TRAIN][0])
    others = {key: _SPLIT_AFFIX.sub("", key) if by_split else key for key in archive.keys if key not in used}

    cells = _columns(archive, others, {part: len(images) for part, (images, _) in pairs.items()}, wanted)
    if wanted.split not in (None, "none") and len(keys) > 1:
        raise InputError("the arrays' names give the splits, so data.columns.split cannot act. Remove it.")
    chosen = column_roles.choose(cells, wanted, ("split", "group") if len(keys) == 1 else ("group",))
    column_roles.require_no_other_group(cells, chosen, [], wanted, source.targets.labels.astype(str).tolist())

    def locate(row: int) -> str:
        return f"image {source.ids[row]}"

    if name := chosen.get("split"):
        source = dataclasses.replace(source, parts=column_values.parts(name, cells[name], locate, bool(wanted.split)))
    if name := chosen.get("group"):
        source = dataclasses.replace(source, groups=column_values.groups(name, cells[name], source.parts, locate))
    if others:
        read = [key for key, name in others.items() if name in chosen.values()]
        source.notes.append(column_roles.note("Arrays", used + read, [key for key in others if key not in read]))
    return source


def read(path: Path, settings: DataSettings, task: str = "auto") -> Source:
    if settings.columns.path:
        raise InputError("data.columns.path is for tables. Name an archive's images 'images' or 'x'.")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .npz file. Write one with numpy.savez.")
    with np.load(path, allow_pickle=False) as file:
        gigabytes = sum(member.file_size for member in file.zip.infolist()) / 1e9
        if gigabytes > settings.max_gigabytes:
            raise InputError(f"{path} unpacks to {gigabytes:.3g} GB, above the limit. Raise data.max_gigabytes.")
        try:
            source = _read(_Archive(file), settings, task)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return without_unlabelled(source, settings.missing_labels)
