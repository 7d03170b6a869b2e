"""Class folders, with or without train, val and test folders around or inside them."""

import unicodedata
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.decode import Options
from augsearch.data.image_files import FilePixels
from augsearch.data.readers import folder_groups, folder_layout, folder_masks, folder_pairs
from augsearch.data.readers.folder_images import Images
from augsearch.data.readers.folder_layout import Place
from augsearch.data.readers.names import part_of
from augsearch.data.readers.walk import Route
from augsearch.data.source import SEGMENTATION, Source
from augsearch.data.targets.classes import Classes
from augsearch.errors import InputError


class _MasksFound(InputError):
    """The folder holds segmentation data, and no classes."""


def _class_names(found: set[tuple[int, str]]) -> dict[str, str]:
    """One name for each class. `Cat` in one split is `cat` in another, unless some split has both."""
    plain = {name: unicodedata.normalize("NFC", name) for _, name in found}
    if len({(part, plain[name].casefold()) for part, name in found}) < len(found):
        return plain
    spellings: dict[str, str] = {}
    return {name: spellings.setdefault(plain[name].casefold(), plain[name]) for _, name in sorted(found)}


def _skip_masks(root: Path, images: Images, places: dict[Route, Place], settings: DataSettings) -> None:
    """Masks inside a class are left out. Masks in the place of a class make it segmentation data."""
    used = {folder: images.names[folder] for folder in places}
    pairs = folder_masks.Finder(root, used, Options(settings.max_pixels, settings.channels)).folders()
    for folder, place in places.items():
        found = next((folder[:depth] for depth in range(len(folder) + 1) if folder[:depth] in pairs), None)
        if found and len(found) > place.depth:
            images.skip(folder, "masks")
        elif found and not settings.layout:
            layout = "splits" if folder[0] != place.label and place.depth > 1 else "classes"
            raise _MasksFound(
                f"In {root}, {'/'.join(found)} holds masks of the images in {'/'.join(pairs[found])}. {SEGMENTATION} "
                f"If they are classes after all, set data.layout={layout}."
            )
        elif beside := folder_masks.beside_images(images.names[folder]):
            images.skip(folder, "masks", beside)


def _no_classes(root: Path, images: Images, state: str) -> InputError:
    if beside := images.skipped.get("masks") or folder_masks.beside_images(images.names.get((), [])):
        return _MasksFound(f"{root} holds masks beside their images, such as {min(beside)}. {SEGMENTATION}")
    others = images.skipped.get("not an image type that is read", [])
    tables = sorted(name for name in others if name.lower().endswith((".csv", ".tsv")))
    advice = f" If {tables[0]} holds the labels, use data=csv data.path={root / tables[0]}." if tables else ""
    return InputError(f"{root} {state}.{advice}")


def _places(root: Path, images: Images, settings: DataSettings) -> dict[Route, Place]:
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


def _read_classes(root: Path, settings: DataSettings) -> Source:
    images = Images(root)
    places = _places(root, images, settings)
    if settings.missing_labels:
        raise InputError("data.missing_labels cannot act on class folders. Remove it.")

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
    hint = ["To learn the masks rather than the classes, set task=segmentation"] if "masks" in images.skipped else []
    pixels = FilePixels(root, ids, settings)
    return Source(
        ids,
        Classes.of([places[folder].label for folder in folders]),
        pixels,
        np.array([places[folder].part for folder in folders]),
        groups,
        images.notes() + hint + grouped + pixels.sample.notes,
    )


def read(root: Path, settings: DataSettings, task: str = "auto") -> Source:
    if not root.is_dir():
        raise InputError(f"data=folder needs a folder, but {root} is a file. Try data=npz or data=csv.")
    if task == "segmentation":
        return folder_pairs.read(root, settings)
    if task not in ("auto", "classification"):
        source = "data=custom with a Dataset" if task == "other" else "data=csv with a table"
        raise InputError(f"Folders give classes or masks, so they cannot serve task={task}. Use {source}.")
    try:
        return _read_classes(root, settings)
    except _MasksFound:
        if task == "classification":
            raise
    return folder_pairs.read(root, settings)
