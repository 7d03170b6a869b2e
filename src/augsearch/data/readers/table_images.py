"""From the paths or ids in a table to its image and mask files."""

import os
import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from augsearch.data.decode import is_image
from augsearch.data.readers.names import says_masks, split_in
from augsearch.data.readers.walk import Route, listing
from augsearch.data.source import TRAIN, some, spread
from augsearch.errors import InputError

_DEPTH = 3  # of the folders that are searched: enough for `images/train/cat`
_MASK_FOLDERS = ("masks", "labels", "annotations")  # whose files have the images' names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _key(name: str) -> str:
    """What a file's name and its id have in common. Spreadsheets drop an id's leading zeros."""
    stem = _folded(name.rpartition(".")[0] if is_image(name) else name)
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", stem)


class _Index:
    """The image files in and just below a folder. `masks` is whether those are what is looked for."""

    def __init__(self, root: Path, masks: bool = False) -> None:
        self._masks = masks
        self.folders: list[Route] = []  # those with images
        self._routes: dict[str, list[Route]] = defaultdict(list)
        self._add(root, ())

    def _add(self, folder: Path, route: Route) -> None:
        with suppress(PermissionError):  # the table may lie among folders that have nothing to do with it
            folders, files = listing(folder)
            if images := list(filter(is_image, files)):
                self.folders.append(route)
            for name in images:
                self._routes[_key(name)].append((*route, name))
            for name in sorted(folders):
                if len(route) < _DEPTH and (self._masks or split_in(name)[1] not in _MASK_FOLDERS):
                    self._add(folder / name, (*route, name))

    def matches(self, path: str, part: int) -> list[Route]:
        """The files that fit a row best."""
        *folders, name = path.split("/")
        routes = self._routes.get(_key(name), [])
        if not re.match(r"/|\w:/", path):  # an absolute path may be from another machine, but a relative one must fit
            wanted = list(map(_folded, folders))
            routes = [route for route in routes if list(map(_folded, route[-len(wanted) - 1 : -1])) == wanted]
        if len(routes) < 2:
            return routes

        def fit(route: Route) -> tuple[int, ...]:
            shared = len(set(route[:-1]) & set(folders))
            parts = {split_in(folder)[0] for folder in route[:-1]} - {None}
            exact = name in (route[-1], route[-1].rpartition(".")[0])
            return shared, any(map(says_masks, route[:-1])) == self._masks, not parts or part in parts, exact

        best = max(map(fit, routes))
        return [route for route in routes if fit(route) == best]


def _given_folder(table: Path, key: str, given: str) -> Path:
    places = Path(given).expanduser(), table.parent / given
    if found := next((place for place in places if place.is_dir()), None):
        return found
    raise InputError(f"data.{key} is not a folder. Tried: {some(sorted({str(place.absolute()) for place in places}))}.")


def _is_file(folder: Path, path: str) -> bool:
    return os.path.isfile(folder / path)  # noqa: PTH113 (Path.is_file raises for a name that is too long)


def _mostly_in(folder: Path, paths: list[str]) -> bool:
    sample = [paths[index] for index in spread(len(paths))]
    return sum(_is_file(folder, path) for path in sample) > len(sample) / 2


def locate(table: Path, paths: list[str], parts: list[int], images: str | None) -> tuple[Path, list[str]]:
    """A folder, and each row's file as a path from there. A row with no file keeps its path, and is unreadable."""
    root = _given_folder(table, "images", images) if images else table.parent
    if images and all(Path(path).is_absolute() for path in paths) and _mostly_in(root, paths):
        raise InputError("the paths are absolute and lead to the images, so data.images cannot act. Remove it.")
    if _mostly_in(root, paths) and all(map(is_image, paths)):
        return root, paths
    above = root.absolute().parent  # the table may lie in a folder beside that of its images
    if not images and not _mostly_in(root, paths) and _mostly_in(above, paths):
        return above, paths

    index, table_part = _Index(root), split_in(table.stem)[0] or TRAIN
    found, hits = [], 0
    for path, part in zip(paths, parts, strict=True):
        routes = [(path,)] if _is_file(root, path) else index.matches(path, part or table_part)
        files = sorted("/".join(route) for route in routes)
        if len(files) > 1:
            raise InputError(
                f"'{path}' could be any of {some(files)}. Set data.images to the right folder, or give whole paths."
            )
        found.append(files[0] if files else path)
        hits += len(files)
    if hits <= len(paths) / 2:
        example = next(path for path in found if not _is_file(root, path))
        inner = some(["/".join(folder) for folder in index.folders if folder], 8) or "none has images"
        raise InputError(
            f"{len(paths) - hits} of {len(paths)} images are unreadable (No such file), such as '{example}'. "
            f"Tried {root.absolute()} and the folders in it ({inner}), with and without an image suffix. "
            "Set data.images to the images' folder, or data.columns.path to the right column."
        )
    return root, found


def locate_masks(
    table: Path, root: Path, paths: list[str], images: list[Path], parts: list[int], masks: str | None
) -> list[Path]:
    """Each row's mask. `root` is the folder that its image was found from, and `masks` is data.masks."""
    folders = [_given_folder(table, "masks", masks)] if masks else [table.parent, root]
    index: _Index | None = None
    found = []
    for path, image, part in zip(paths, images, parts, strict=True):
        # A mask often has its image's name, and must not be taken for it.
        files = [folder / path for folder in folders if _is_file(folder, path) and folder / path != image][:1]
        if not files:
            index = index or _Index(folders[0], masks=True)
            files = [folders[0].joinpath(*route) for route in index.matches(path, part)]
            files = [file for file in files if file.resolve() != image.resolve()]
        if len(files) != 1:
            fault = f"could be any of {some(files)}" if files else f"is not in {folders[0].absolute()}"
            raise InputError(f"the mask '{path}' {fault}. Set data.masks to the masks' folder, or give whole paths.")
        found += files
    return found
