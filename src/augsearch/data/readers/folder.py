"""Class folders, with or without train, val and test folders around them."""

import os
import unicodedata
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.decode import SUFFIXES
from augsearch.data.image_files import FilePixels
from augsearch.data.source import PARTS, TRAIN, Source, encode, some
from augsearch.errors import InputError

MAX_DEPTH = 32
_LITTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin")


def _walk(folder: Path, above: tuple[Path, ...], route: tuple[str, ...], found: list[tuple[str, ...]]) -> None:
    """Collects each file's route below the root. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    if len(route) > MAX_DEPTH:
        raise InputError(f"{folder} is nested more than {MAX_DEPTH} folders deep. Flatten it.")
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in _LITTER:
                continue
            if entry.is_dir():
                _walk(folder / entry.name, (*above, real), (*route, entry.name), found)
            else:
                found.append((*route, entry.name))


def _is_image(route: tuple[str, ...]) -> bool:
    return "." + route[-1].rpartition(".")[2].lower() in SUFFIXES


def _class_names(found: set[tuple[int, str]]) -> dict[str, str]:
    """One name for each class. `Cat` in one split is `cat` in another, unless some split has both."""
    plain = {name: unicodedata.normalize("NFC", name) for _, name in found}
    if len({(part, plain[name].casefold()) for part, name in found}) < len(found):
        return plain
    spellings: dict[str, str] = {}
    return {name: spellings.setdefault(plain[name].casefold(), plain[name]) for _, name in sorted(found)}


def read(root: Path, settings: DataSettings) -> Source:
    if not root.is_dir():
        raise InputError(f"data=folder needs a folder, but {root} is a file. Try data=npz or data=csv.")
    files: list[tuple[str, ...]] = []
    _walk(root, (), (), files)
    images = [route for route in files if _is_image(route)]
    if not any(len(route) > 1 for route in images):
        state = "has images but no class folders" if images else "is empty" if not files else "holds no images"
        raise InputError(f"{root} {state}. Put each class's images in a folder of its own inside it.")

    # `train` may be a class, as among vehicles. It is a split when it holds class folders.
    splits = {route[0] for route in images if len(route) > 2 and route[0].lower() in PARTS}
    if splits and TRAIN not in {PARTS[name.lower()] for name in splits}:
        raise InputError(f"{root} has {some(sorted(splits))} but no train folder with class folders in it.")
    if len({PARTS[name.lower()] for name in splits}) < len(splits):
        raise InputError(f"{root} has two folders for one split: {some(sorted(splits))}. Keep one.")
    if not splits and {route[0].lower() for route in images if len(route) > 1} <= PARTS.keys():
        raise InputError(f"The split folders in {root} hold no class folders. Sort the images into some.")
    depth = 1 if splits else 0
    used = [route for route in images if len(route) > depth + 1 and (not splits or route[0] in splits)]
    found = [(PARTS[route[0].lower()] if splits else TRAIN, route[depth]) for route in used]
    names = _class_names(set(found))
    if len(set(names.values())) == 1:
        inner = root.joinpath(*used[0][: depth + 1])
        advice = f"point data.path at {inner}" if len(used[0]) > depth + 2 else "add a folder for another"
        raise InputError(f"Only one class was found, '{found[0][1]}'. A search needs two or more: {advice}.")

    def order(index: int) -> tuple[object, ...]:
        # Blind to letter case, suffix and the split folder's spelling, so that those cannot change a split.
        inside = "/".join(used[index][depth + 1 :])
        stem = unicodedata.normalize("NFC", inside.rpartition(".")[0]).casefold()
        return found[index][0], names[found[index][1]], stem, inside

    ranked = sorted(range(len(used)), key=order)
    ids = ["/".join(used[index]) for index in ranked]
    skipped = {
        "not an image type that is read": sorted("/".join(route) for route in files if not _is_image(route)),
        "outside any class folder": sorted(map("/".join, set(images) - set(used))),
    }
    return Source(
        ids,
        *encode([names[found[index][1]] for index in ranked]),
        FilePixels(root, ids, settings.max_pixels),
        np.array([found[index][0] for index in ranked]),
        notes=[f"Skipped {len(paths)} ({why}): {some(paths)}" for why, paths in skipped.items() if paths],
    )
