"""Files whose names say that they were made from one photo."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from augsearch.data import clusters
from augsearch.data.source import PARTS, Source

_EXTENSION = r"(?:jpe?g|jfif|png|bmp|tiff?|webp|gif)"
_CHANGE = r"(?:copy|aug(?:mented)?|[hv]?flip(?:ped)?|mirror(?:ed)?|rot(?:ated)?|resized)"
# Roboflow's x_jpg.rf.HASH, once for each export that the photo went through.
_EXPORTED = re.compile(rf"(.+?)(?:(?:_{_EXTENSION})?[._-]rf[._-][0-9a-f]{{6,}})+")
# Augmentor's cat_original_x.jpg_UUID; "Copy of x"; "x - Copy (2)", x_aug3, x_flipped and x_rot90.
# Not "x (2)", which is also how Windows numbers different photos.
_CHANGED = re.compile(
    rf".+?_original_(.+)\.{_EXTENSION}_[0-9a-f-]{{36}}|copy of (.+)|(.+?)(?:[ _-]+{_CHANGE}(?:[ _-]*\(?\d+\)?)?)+"
)
_MOST = 50  # changed files of one photo


class _Name(NamedTuple):
    label: int  # one name in two class folders is often two photos
    folder: str
    photo: str


def _parsed(path: str, label: int) -> tuple[_Name, re.Pattern[str] | None]:
    """The photo that a file shows, and the pattern that marks it as a copy, if any."""
    folder, _, file = path.rpartition("/")
    stem = file.rpartition(".")[0].casefold()
    if marked := _EXPORTED.fullmatch(stem) or _CHANGED.fullmatch(stem):
        return _Name(label, folder, marked[marked.lastindex or 0]), marked.re
    return _Name(label, folder, stem), None


def _in_any_split(name: _Name) -> _Name:
    folders = [folder for folder in name.folder.casefold().split("/") if folder not in PARTS]
    return name._replace(folder="/".join(folders))


def by_name(source: Source) -> np.ndarray:
    """Clusters of the files of one photo."""
    files = [_parsed(str(path), label) for path, label in zip(source.ids, source.targets.labels.tolist(), strict=True)]
    of_photo = Counter(name for name, _ in files)
    in_folder = Counter((name.label, name.folder) for name, _ in files)

    def is_series(name: _Name) -> bool:
        """black_rot_1 to black_rot_40 are different photos."""
        return of_photo[name] > min(_MOST, in_folder[name.label, name.folder] / 2)

    copied = {name for name, mark in files if mark is _EXPORTED or (mark and not is_series(name))}
    within = clusters.numbered(name if name in copied else row for row, (name, _) in enumerate(files))
    # Plain numbers often start again in each split, so only an export's names count across splits.
    across = (_in_any_split(name) if mark is _EXPORTED else row for row, (name, mark) in enumerate(files))
    return clusters.joined(within, clusters.numbered(across))
