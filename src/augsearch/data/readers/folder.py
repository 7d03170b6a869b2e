"""Class folders, with or without train, val and test folders around or inside them."""

import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.decode import Options, is_image
from augsearch.data.image_files import FilePixels
from augsearch.data.readers import folder_groups, folder_layout, folder_masks
from augsearch.data.readers.folder_layout import Place
from augsearch.data.readers.names import part_of
from augsearch.data.readers.walk import Route, walk
from augsearch.data.source import SEGMENTATION, Source, encode, some
from augsearch.errors import InputError


class _Images:
    """The images that are still in use, by folder, and those left out, by reason."""

    def __init__(self, root: Path) -> None:
        self.names: dict[Route, list[str]] = defaultdict(list)
        self.skipped: dict[str, list[str]] = defaultdict(list)
        for route in walk(root):
            if is_image(route[-1]):
                self.names[route[:-1]].append(route[-1])
            else:
                self.skipped["not an image type that is read"].append("/".join(route))

    def skip(self, folder: Route, why: str, names: set[str] | None = None) -> None:
        """Those names, or else the whole folder."""
        every = self.names.pop(folder)
        self.skipped[why] += ["/".join((*folder, name)) for name in names or every]
        if names:
            self.names[folder] = [name for name in every if name not in names]

    def notes(self) -> list[str]:
        return [f"Skipped {len(paths)} ({why}): {some(sorted(paths))}" for why, paths in self.skipped.items()]


def _class_names(found: set[tuple[int, str]]) -> dict[str, str]:
    """One name for each class. `Cat` in one split is `cat` in another, unless some split has both."""
    plain = {name: unicodedata.normalize("NFC", name) for _, name in found}
    if len({(part, plain[name].casefold()) for part, name in found}) < len(found):
        return plain
    spellings: dict[str, str] = {}
    return {name: spellings.setdefault(plain[name].casefold(), plain[name]) for _, name in sorted(found)}


def _skip_masks(root: Path, images: _Images, places: dict[Route, Place], settings: DataSettings) -> None:
    """Masks inside a class are left out. Masks in the place of a class make it segmentation data."""
    used = {folder: images.names[folder] for folder in places}
    pairs = folder_masks.Finder(root, used, Options(settings.max_pixels, settings.channels)).folders()
    for folder, place in places.items():
        found = next((folder[:depth] for depth in range(len(folder) + 1) if folder[:depth] in pairs), None)
        if found and len(found) > place.depth:
            images.skip(folder, "masks")
        elif found and not settings.layout:
            layout = "splits" if folder[0] != place.label and place.depth > 1 else "classes"
            raise InputError(
                f"In {root}, {'/'.join(found)} holds masks of the images in {'/'.join(pairs[found])}. {SEGMENTATION} "
                f"If they are classes after all, set data.layout={layout}."
            )
        elif beside := folder_masks.beside_images(images.names[folder]):
            images.skip(folder, "masks", beside)


def _no_classes(root: Path, images: _Images, state: str) -> InputError:
    if beside := images.skipped.get("masks") or folder_masks.beside_images(images.names.get((), [])):
        return InputError(f"{root} holds masks beside their images, such as {min(beside)}. {SEGMENTATION}")
    others = images.skipped.get("not an image type that is read", [])
    tables = sorted(name for name in others if name.lower().endswith((".csv", ".tsv")))
    advice = f" If {tables[0]} holds the labels, use data=csv data.path={root / tables[0]}." if tables else ""
    return InputError(f"{root} {state}.{advice}")


def _places(root: Path, images: _Images, settings: DataSettings) -> dict[Route, Place]:
    """Of the folders in use, with one spelling for each class."""
    counts = {folder: len(names) for folder, names in sorted(images.names.items()) if folder}
    if not counts:
        state = "holds no images" if images.skipped else "is empty"
        if images.names:
            state = "has images but no class folders"
        raise _no_classes(root, images, f"{state}. Put each class's images in a folder of its own inside it")
    places = folder_layout.places(root, counts, settings.layout)
    _skip_masks(root, images, places, settings)
    if not settings.layout and all(part_of(place.label) is not None for place in places.values()):
        raise _no_classes(root, images, "has split folders that hold no class folders. Sort the images")
    unlabelled = folder_layout.unlabelled(places) if settings.layout != "classes" else set()
    for folder in list(images.names):
        if folder not in places:
            images.skip(folder, "outside any class folder")
        elif folder in unlabelled:
            images.skip(folder, "no label")
    places = {folder: places[folder] for folder in images.names}
    names = _class_names({(place.part, place.label) for place in places.values()})
    if len(set(names.values())) < 2:
        raise _no_classes(root, images, _too_few(root, places))
    return {folder: place._replace(label=names[place.label]) for folder, place in places.items()}


def _too_few(root: Path, places: dict[Route, Place]) -> str:
    if not places:
        return "holds no labelled images. Put each class's images in a folder of its own inside it"
    folder = max(places, key=len)
    place = places[folder]
    inner = root.joinpath(*folder[: place.depth])
    advice = f"point data.path at {inner}" if len(folder) > place.depth else "add a folder for another"
    return f"cannot be searched. Only one class was found, '{place.label}'. A search needs two or more: {advice}"


def read(root: Path, settings: DataSettings) -> Source:
    if not root.is_dir():
        raise InputError(f"data=folder needs a folder, but {root} is a file. Try data=npz or data=csv.")
    images = _Images(root)
    places = _places(root, images, settings)

    def order(route: Route) -> tuple[object, ...]:
        # Blind to letter case, suffix and the split folder's spelling, so that those cannot change a split.
        place = places[route[:-1]]
        inside = "/".join(route[place.depth :])
        stem = unicodedata.normalize("NFC", inside.rpartition(".")[0]).casefold()
        return place.part, place.label, stem, inside, route

    routes = sorted(((*folder, name) for folder, names in images.names.items() for name in names), key=order)
    folders = [route[:-1] for route in routes]
    ids = ["/".join(route) for route in routes]
    groups, grouped = folder_groups.groups(root, places, folders, settings.subfolders or "groups")
    pixels = FilePixels(root, ids, settings)
    return Source(
        ids,
        *encode([places[folder].label for folder in folders]),
        pixels,
        np.array([places[folder].part for folder in folders]),
        groups,
        images.notes() + grouped + pixels.survey.notes,
    )
