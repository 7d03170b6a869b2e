"""Files whose names say that they were made from one photo."""

import re
from collections.abc import Hashable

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
_MOST = 50  # files of one photo; more, as in cat_aug_1 to cat_aug_500, are numbered photos


def _keys(path: str, label: int) -> tuple[Hashable, Hashable | None, bool]:
    """The photo within its folder; the photo across split folders, if exported; and whether the name is marked."""
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0].casefold()
    marked = _EXPORTED.fullmatch(stem) or _CHANGED.fullmatch(stem)
    if not marked:
        return (label, folder, stem), None, False
    photo = marked[marked.lastindex or 0]
    if marked.re is _CHANGED:  # plain numbers often start again in each split, so these count within a folder only
        return (label, folder, photo), None, True
    unsplit = tuple(part for part in folder.casefold().split("/") if part not in PARTS)
    return (label, folder, photo), (label, unsplit, photo), True


def by_name(source: Source) -> np.ndarray:
    """Clusters within each class: one name in two class folders is often two photos."""
    alone = np.arange(len(source.ids))
    if not isinstance(source.ids[0], str):
        return alone
    keys = [_keys(str(path), label) for path, label in zip(source.ids, source.labels.tolist(), strict=True)]
    photos = {local for local, _, marked in keys if marked}
    within = clusters.numbered(key[0] if key[0] in photos else row for row, key in enumerate(keys))
    across = clusters.numbered(key[1] or row for row, key in enumerate(keys))
    named = clusters.joined(within, across)
    sizes, class_sizes = np.bincount(named)[named], np.bincount(source.labels)[source.labels]
    exported = np.isin(named, named[[key[1] is not None for key in keys]])
    return np.where(~exported & ((sizes > _MOST) | (sizes == class_sizes)), alone, named)
