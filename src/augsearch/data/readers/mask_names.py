"""Which mask belongs to which image, by the names of their files and folders."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from itertools import takewhile

from augsearch.data.readers.folder_masks import ENDING
from augsearch.data.readers.names import part_of, says_masks, says_only_images, split_in
from augsearch.data.readers.walk import Route
from augsearch.data.source import some
from augsearch.errors import InputError

_Naming = Callable[[list[str]], list[str]]  # from the stems of all images, or of all masks, to what they have in common


def _says_role(word: str) -> bool:
    return says_masks(word) or says_only_images(word)


def _tokens(name: str) -> list[str]:
    """Numbers are tokens of their own, without leading zeros."""
    return [token.lstrip("0") or "0" for token in re.findall(r"\d+|[^\W\d_]+", name.casefold())]


@lru_cache(4096)
def place(folder: Route) -> tuple[int | None, Route]:
    """The split that a folder is in, if any, and its names that say neither the split nor what it holds."""
    part, rest = None, []
    for name in folder:
        name = re.sub(r"(?i)(?<=[a-z])(?=annot|mask|label)", " ", name)  # as in `trainannot`
        if (own := split_in(name)[0]) is not None:
            part = own
        elif not _says_role(name):
            rest.append(name.casefold())
        elif tokens := [token for token in _tokens(name) if not _says_role(token) and part_of(token) is None]:
            rest.append(" ".join(tokens))
    return part, tuple(rest)


def _without_endings(stems: list[str]) -> list[str]:
    return [ENDING.sub("", stem) for stem in stems]


def _without_roles(stems: list[str]) -> list[str]:
    """`image_07` goes with `mask7`."""
    return [" ".join(token for token in _tokens(stem) if not _says_role(token)) for stem in stems]


def _shared_start(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))


def _without_affixes(stems: list[str]) -> list[str]:
    """Without the words that all start or end with: `21_training` goes with `21_manual1`."""
    tokens = [_tokens(stem) for stem in stems]
    start = _shared_start(tokens)
    end = _shared_start([own[::-1] for own in tokens])
    return [" ".join(own[start : len(own) - end]) for own in tokens]


def _keys(routes: list[Route], naming: _Naming) -> list[str]:
    """The names of each split are looked at apart, since their affixes may name it."""
    by_part = defaultdict(list)
    for route in routes:
        by_part[place(route[:-1])[0]].append(route)
    keys: dict[Route, str] = {}
    for own in by_part.values():
        stems = [unicodedata.normalize("NFC", route[-1].rpartition(".")[0]).casefold() for route in own]
        keys.update(zip(own, naming(stems), strict=True))
    return [keys[route] for route in routes]


def _addresses(route: Route, key: str) -> list[Hashable]:
    """From the narrowest to the widest: in the like folder, in the same split, or anywhere."""
    part, rest = place(route[:-1])
    return [(key, part, rest), (key, part), key]


def _candidates(images: list[Route], masks: list[Route], naming: _Naming) -> dict[Route, list[Route]]:
    """The images that each mask fits best, if any."""
    at: dict[Hashable, list[Route]] = defaultdict(list)
    for image, key in zip(images, _keys(images, naming), strict=True):
        for address in _addresses(image, key):
            at[address].append(image)
    found = {}
    for mask, key in zip(masks, _keys(masks, naming), strict=True):
        own = next((at[address] for address in _addresses(mask, key) if address in at), None)
        # Numbers start again in each split, so a mask never goes with an image of another.
        if own and len({place(mask[:-1])[0], place(own[0][:-1])[0]} - {None}) < 2:
            found[mask] = own
    return found


def pairs(images: list[Route], masks: list[Route]) -> dict[Route, Route]:
    """The mask of each image that has one, under the way of naming that pairs the most."""
    namings: list[_Naming] = [list, _without_endings, _without_roles, _without_affixes]
    attempts = [_candidates(images, masks, naming) for naming in namings]
    best = max(attempts, key=lambda found: len({own[0] for own in found.values()}))
    found: dict[Route, Route] = {}
    for mask, own in best.items():
        if len(own) > 1:
            names = some(["/".join(image) for image in own])
            raise InputError(
                f"the mask {'/'.join(mask)} fits several images: {names}. Keep one, or list them in a table."
            )
        if (other := found.setdefault(own[0], mask)) != mask:
            raise InputError(
                f"{'/'.join(own[0])} has two masks: {'/'.join(other)} and {'/'.join(mask)}. "
                "Merge them, or set data.masks to the folder or the pattern of those to use."
            )
    return found
