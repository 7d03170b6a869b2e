"""What the name of a folder, file or column says about it."""

import re
from functools import lru_cache

from augsearch.data.source import PARTS, TEST, VAL

_SPLIT_WORDS = PARTS | dict.fromkeys(("dev", "eval", "evaluation"), VAL) | dict.fromkeys(("tests", "holdout"), TEST)
_IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "photos", "pictures", "frames", "input", "inputs"}
_FILLERS = _IMAGE_WORDS | {"set", "sets", "data", "dataset", "split", "dir", "folder", "files", "public", "private"}
_JOINED = re.compile(f"(?<![a-z])({'|'.join(_SPLIT_WORDS)})({'|'.join(_FILLERS)})(?![a-z])")  # as in `trainset`
_MASK = re.compile(r"masks?|labels?|ann|anno|gts?|truth|groundtruth|segs?|segmentations?|trimaps?|\w*annot\w*")


def words(name: str) -> list[str]:
    """`trainSet_2` has the words train and set."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.findall(r"[^\W\d_]+", _JOINED.sub(r"\1 \2", spaced))


@lru_cache(4096)
def split_in(name: str) -> tuple[int | None, str]:
    """The split that a name mentions, if just one, and its other words: `seg_train_data` gives TRAIN and `seg`."""
    parts = {_SPLIT_WORDS[word] for word in words(name) if word in _SPLIT_WORDS}
    rest = [word for word in words(name) if word not in _SPLIT_WORDS and word not in _FILLERS]
    return parts.pop() if len(parts) == 1 else None, " ".join(rest)


def part_of(name: str) -> int | None:
    """The split of a name that says nothing else, as `Test` or `training_set`."""
    part, rest = split_in(name)
    return None if rest else part


def says_only_images(name: str) -> bool:
    """As `images`, `train_imgs` or `data`."""
    return bool(_FILLERS & set(words(name))) and not split_in(name)[1] and not re.search(r"\d", name)


def says_masks(name: str) -> bool:
    return any(_MASK.fullmatch(word) for word in words(name))


def says_unlabelled(name: str) -> bool:
    return bool(re.fullmatch(r"unlabell?ed|nolabels?|unsup", "".join(split_in(name)[1].split())))
