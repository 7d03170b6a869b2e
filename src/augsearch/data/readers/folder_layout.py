"""Which folders are splits and which are classes. It looks only at the names of the folders that hold images."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from augsearch.data.readers.names import part_of, says_only_images, says_unlabelled, split_in
from augsearch.data.readers.walk import Route
from augsearch.data.source import PARTS, TEST, TRAIN, some
from augsearch.errors import InputError


class Place(NamedTuple):
    """What the images in one folder are."""

    part: int
    label: str
    depth: int  # how many names of the folder's route lead to its split and class


def _children(folders: Collection[Route]) -> dict[str, set[str]]:
    """The names of the subfolders of each top folder."""
    children: dict[str, set[str]] = defaultdict(set)
    for folder in folders:
        children[folder[0]].update(folder[1:2])
    return children


def _split_folders(root: Path, children: Mapping[str, set[str]]) -> dict[str, int]:
    """`train` may be a class, as among vehicles. It is a split when it holds class folders."""
    mentions = {name: part for name in children if (part := split_in(name)[0]) is not None}

    def has_counterpart(name: str) -> bool:
        """As `seg_train` has in `seg_test`, and `freight_train` has not in `test_tube`."""
        others = [other for other in mentions if mentions[other] != mentions[name]]
        return any(split_in(other)[1] == split_in(name)[1] or children[other] & children[name] for other in others)

    nested = [name for name in sorted(mentions) if children[name]]
    splits: dict[str, int] = {}
    for part in set(mentions.values()):
        own = [name for name in nested if mentions[name] == part]
        # The plainest name wins, so that `train_old` may lie beside `train`.
        names = [name for name in own if name.lower() in PARTS] or [name for name in own if part_of(name) == part]
        names = names or [name for name in own if has_counterpart(name)]
        if len(names) > 1:
            raise InputError(f"{root} has two folders for one split: {some(names)}. Keep one.")
        splits |= dict.fromkeys(names, part)
    return splits


def _is_wrapper(name: str) -> bool:
    return split_in(name)[0] is not None or says_only_images(name)


def _splits_of_classes(root: Path, counts: Mapping[Route, int], splits: dict[str, int]) -> dict[Route, Place]:
    """`train/cat`, and `train/train/cat` or `train/images/cat` as archives unpack."""
    if TRAIN not in splits.values():
        raise InputError(
            f"{root} has {some(sorted(splits))} but no train folder with class folders in it. "
            "If its folders are classes, set data.layout=classes."
        )
    places: dict[Route, Place] = {}
    for name, part in splits.items():
        own, depth = [folder for folder in counts if folder[0] == name and len(folder) > 1], 1
        while own and len({folder[depth] for folder in own}) == 1 and _is_wrapper(own[0][depth]):
            if not (deeper := [folder for folder in own if len(folder) > depth + 1]):
                break
            own, depth = deeper, depth + 1
        places |= {folder: Place(part, folder[depth], depth + 1) for folder in own}
    return places


def _classes_of_splits(root: Path, children: Mapping[str, set[str]], folders: Collection[Route]) -> dict[Route, Place]:
    """`cat/train` and `cat/test`. Without a `train` folder, the rest of the class is for training."""
    parts = {name: {part_of(child) for child in children[name]} - {None} for name in children}
    divided = sorted(name for name in parts if parts[name] - {TRAIN})
    if not divided or any("invalid" in map(str.casefold, own) for own in children.values()):  # beside `valid`
        return {}
    if len(divided) < len(parts) / 2 and not all(TRAIN in own for own in parts.values()):
        raise InputError(
            f"Of the classes in {root}, only {some(divided)} have split folders inside. "
            "Give every class its own, or pool them with data.layout=classes."
        )
    places = {}
    for folder in folders:
        part = part_of(folder[1]) if len(folder) > 1 else None
        if part is not None:
            places[folder] = Place(part, folder[0], 2)
        elif TRAIN not in parts[folder[0]]:
            places[folder] = Place(TRAIN, folder[0], 1)
    return places


def _classes_named_with_splits(folders: Collection[Route]) -> dict[Route, Place]:
    """`train_cat` and `test_cat`."""
    places = {}
    for folder in folders:
        pieces = re.split(r"[ _-]+|(?<=[a-z])(?=[A-Z])", folder[0])
        parts = [part for piece in pieces if (part := part_of(piece)) is not None]
        label = "_".join(piece for piece in pieces if part_of(piece) is None)
        if len(parts) != 1 or not label:
            return {}
        places[folder] = Place(parts[0], label, 1)
    trained = {place.label for place in places.values() if place.part == TRAIN}
    held_out = {place.label for place in places.values() if place.part != TRAIN}
    return places if len(trained) > 1 and trained & held_out else {}


def _require_train_is_a_split(root: Path, counts: Mapping[Route, int], name: str) -> None:
    """`train/video1` beside `bus/video1` has the form of `train/cat` beside `extra/cat`."""
    others = [folder for folder in counts if split_in(folder[0])[0] is None and not says_unlabelled(folder[0])]
    names = sorted({folder[0] for folder in others})
    like_classes = len(names) > 1 or any(len(folder) > 1 for folder in others)
    own = sum(count for folder, count in counts.items() if folder[0] == name)
    if like_classes and sum(counts[folder] for folder in others) >= own / 2:
        raise InputError(
            f"In {root}, '{name}' may be a split, or a class like {some(names)}. "
            "Set data.layout=splits or data.layout=classes."
        )


def places(root: Path, counts: Mapping[Route, int], layout: str | None) -> dict[Route, Place]:
    """From the number of images in each folder below the root. Folders in no class are left out."""
    plain = {folder: Place(TRAIN, folder[0], 1) for folder in counts}
    if layout == "classes":
        return plain
    children = _children(counts)
    if layout is None and (named := _classes_named_with_splits(counts)):
        return named
    if layout is None and all({TRAIN} < set(map(part_of, own)) - {None} for own in children.values()):
        return _classes_of_splits(root, children, counts)  # even if a class is called `train`
    if splits := _split_folders(root, children):
        if layout is None and list(splits.values()) == [TRAIN]:
            _require_train_is_a_split(root, counts, *splits)
        return _splits_of_classes(root, counts, splits)
    if layout == "splits":
        raise InputError(f"data.layout=splits, but {root} has no train folder with class folders in it.")
    return _classes_of_splits(root, children, counts) or plain


def unlabelled(found: Mapping[Route, Place]) -> set[Route]:
    """The folders that stand where a class would, but only gather images without one."""
    trained = {place.label.casefold() for place in found.values() if place.part == TRAIN}
    held_out = {place.label.casefold() for place in found.values() if place.part != TRAIN}
    proper = {label for label in trained if part_of(label) is None}

    def is_unlabelled(place: Place) -> bool:
        label = place.label.casefold()
        if says_unlabelled(label):
            return True
        if place.part == TRAIN:  # a `test` beside `cat` and `dog`
            is_split = part_of(label) == TEST or label in ("val", "validation")
            return is_split and len(proper) > 1 and label not in held_out
        return label not in trained and (_is_wrapper(label) or label in ("unknown", "all", "unsorted"))

    verdicts = {place: is_unlabelled(place) for place in set(found.values())}
    return {folder for folder, place in found.items() if verdicts[place]}
