"""A folder of images and their masks, with or without splits."""

import unicodedata
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.decode import Options
from augsearch.data.image_files import FilePixels
from augsearch.data.masks.files import MaskFiles
from augsearch.data.readers import folder_masks, mask_names
from augsearch.data.readers.folder_images import Images
from augsearch.data.readers.mask_names import place
from augsearch.data.readers.names import says_masks
from augsearch.data.readers.walk import Route
from augsearch.data.source import TRAIN, Source, some
from augsearch.data.targets.masks import Masks
from augsearch.errors import InputError

_LEAST_GROUPS = 5  # fewer subfolders are more likely kinds of images, such as benign and malignant


def _like_masks(root: Path, files: Images, routes: list[Route], settings: DataSettings) -> set[Route]:
    folders = folder_masks.Finder(root, files.names, Options(settings.max_pixels, settings.channels)).folders()
    found = {route for route in routes if any(route[:depth] in folders for depth in range(len(route)))}
    for folder, names in files.names.items():
        found.update((*folder, name) for name in folder_masks.beside_images(names))
    if found:
        return found
    # The user says that there are masks, so a name alone will do: that of a file, or else of a folder above it.
    for level in range(1, max(map(len, routes), default=0) + 1):
        named = {route for route in routes if len(route) >= level and says_masks(route[-level])}
        if 0 < len(named) < len(routes):
            return named
    return set()


def _named(routes: list[Route], pattern: str) -> list[Route]:
    """The files that data.masks names, or that lie in a folder that it names."""
    wanted = f"*/{pattern.removeprefix('./').strip('/')}/*"
    if found := [route for route in routes if fnmatchcase(f"/{'/'.join(route)}/", wanted)]:
        return found
    raise InputError(f"nothing in it fits data.masks={pattern}, which names a folder or files inside data.path.")


def _pairs(root: Path, files: Images, settings: DataSettings) -> dict[Route, Route]:
    """The mask of each image that is used. The other files are skipped."""
    routes = sorted((*folder, name) for folder, names in files.names.items() for name in names)
    like_masks = _like_masks(root, files, routes, settings)
    masks = _named(routes, settings.masks) if settings.masks else sorted(like_masks)
    if not masks:
        raise InputError(
            "no masks were found, which task=segmentation needs. Put them in masks/ beside images/, name them as "
            "1_mask.png beside 1.png, or set data.masks to their folder."
        )
    # With data.masks, what looks like masks may be other masks, or else the images themselves.
    others = sorted(set(routes) - set(masks))
    images = [route for route in others if route not in like_masks] or others
    pairs = mask_names.pairs(images, masks)
    if not pairs:
        example = f", such as {'/'.join(images[0])}" if images else ""
        raise InputError(f"masks such as {'/'.join(masks[0])} match no image's name{example}. Name them alike.")

    labelled = {image[:-1] for image in pairs}
    lacking = ["/".join(image) for image in images if image not in pairs and image[:-1] in labelled]
    spare = ["/".join(mask) for mask in sorted(set(masks) - set(pairs.values()))]
    if lacking and settings.missing_labels != "skip":
        unmatched = f", and no image for {some(spare)}" if spare else ""
        raise InputError(
            f"there is no mask for {some(lacking)}{unmatched}. Set data.missing_labels=skip to leave such out."
        )
    left_out = {
        "no mask": ["/".join(image) for image in images if image not in pairs],
        "masks with no image": spare,
        "other masks": ["/".join(route) for route in set(others) - set(images)],
    }
    files.skipped |= {why: paths for why, paths in left_out.items() if paths}
    return pairs


def _groups(images: list[Route], parts: np.ndarray, setting: str | None) -> tuple[np.ndarray | None, list[str]]:
    """Subfolders, such as one for each patient, at the shallowest level that has enough."""
    inner = [place(image[:-1])[1] for image in images]
    trained = {route for route, part in zip(inner, parts, strict=True) if part == TRAIN}
    if setting == "pooled" and len(trained) < 2:
        raise InputError("data.subfolders=pooled, but the images are not in several subfolders. Remove it.")
    if setting == "pooled" or len(trained) in (1, np.sum(parts == TRAIN)):
        return None, []
    levels = range(1, max(map(len, trained)) + 1)
    level = next((level for level in levels if len({route[:level] for route in trained}) >= _LEAST_GROUPS), None)
    if level is None:
        return None, [f"The images' subfolders are not kept together: it takes {_LEAST_GROUPS} to split by them"]
    keys = [f"{part}/{'/'.join(route[:level])}" for part, route in zip(parts, inner, strict=True)]
    names, groups = np.unique(keys, return_inverse=True)
    return groups, [
        f"Grouped the images by {len(names):,} subfolders, such as {names[0][2:]}, since those in one are likely "
        "related: each stays on one side of a split. data.subfolders=pooled turns this off"
    ]


def _read(root: Path, settings: DataSettings) -> Source:
    if settings.layout:
        raise InputError("data.layout is for class folders, and cannot act on masks. Remove it.")
    files = Images(root)
    pairs = _pairs(root, files, settings)

    def part(image: Route) -> int:
        return place(image[:-1])[0] or place(pairs[image][:-1])[0] or TRAIN

    def order(image: Route) -> tuple[object, ...]:
        # Blind to letter case, suffix and the folders' spelling, so that those cannot change a split.
        stem = unicodedata.normalize("NFC", image[-1].rpartition(".")[0]).casefold()
        return part(image), place(image[:-1])[1], stem, image

    images = sorted(pairs, key=order)
    parts = np.array([part(image) for image in images])
    if TRAIN not in parts:
        raise InputError(f"only held-out images have masks, such as {'/'.join(images[0])}. Add a train folder.")
    groups, grouped = _groups(images, parts, settings.subfolders)
    ids = ["/".join(image) for image in images]
    pixels = FilePixels(root, ids, settings)
    masks = [root.joinpath(*pairs[image]) for image in images]
    read = MaskFiles([root / name for name in ids], masks, pixels.sample.options)
    notes = [f"Masks are matched to images by name, as {'/'.join(pairs[images[0]])} is to {ids[0]}"]
    notes += files.notes() + grouped + pixels.sample.notes
    return Source(ids, Masks(read, len(ids), settings.ignore_index), pixels, parts, groups, notes)


def read(root: Path, settings: DataSettings) -> Source:
    try:
        return _read(root, settings)
    except InputError as error:
        raise InputError(f"{root}: {error}") from None
