"""What the cells of a label, split or group column mean."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from augsearch.data.missing import is_missing
from augsearch.data.readers.column_roles import flagged_part
from augsearch.data.readers.names import part_of
from augsearch.data.source import PARTS, TEST, TRAIN, VAL, encode
from augsearch.errors import InputError, unknown

Locate = Callable[[int], str]  # names a row for the user

TRUTH = dict.fromkeys(("1", "true", "yes", "t", "y"), True) | dict.fromkeys(("0", "false", "no", "f", "n"), False)


def _tidy(cell: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", " ".join(cell.split())))


def canonical(cells: list[str]) -> list[str]:
    """One spelling for each value: `Cat` is `cat`, and `1.0` and `01` are `1`. Single letters keep their case."""
    tidy = {cell: _tidy(cell) for cell in cells}
    numbers = {value: int(value) for value in tidy.values() if re.fullmatch(r"[+-]?\d{1,99}", value)}
    shortest = {numbers[value]: value for value in sorted(numbers, key=lambda value: (-len(value), value))}
    spellings: dict[str, str] = {}
    for cell, value in tidy.items():
        key = value.casefold() if len(value) > 1 else value
        tidy[cell] = shortest[numbers[value]] if value in numbers else spellings.setdefault(key, value)
    return [tidy[cell] for cell in cells]


def _flagged_parts(name: str, flags: np.ndarray, marked: int | None, named_by_user: bool) -> np.ndarray:
    if marked == TRAIN:
        return np.where(flags, TRAIN, TEST)
    if flags.mean() > 0.5 and not named_by_user:  # `valid` may as well mean that an image is sound
        raise InputError(
            f"'{name}' looks like a split, but would hold out most images. "
            f"Set data.columns.split='{name}' if it does, or else data.columns.split=none."
        )
    return np.where(flags, TEST if marked == TEST else VAL, TRAIN)


def parts(name: str, cells: list[str], locate: Locate, named_by_user: bool) -> np.ndarray:
    """From names of splits, or from yes and no in a column such as `is_valid`."""
    cells, marked = canonical(cells), flagged_part(name)
    is_flag = marked is not None and any(cell.casefold() in TRUTH for cell in set(cells))
    meanings = {cell: TRUTH.get(cell.casefold()) if is_flag else part_of(cell) for cell in set(cells)}
    advice = f"If '{name}' is not the split, set data.columns.split=none."
    if set(meanings.values()) == {None}:
        raise InputError(f"'{name}' holds values such as '{cells[0]}', rather than train, val and test. {advice}")
    for row, cell in enumerate(cells):
        if meanings[cell] is None:
            fault = " has no split." if is_missing(cell) else f": {unknown('split', cell, TRUTH if is_flag else PARTS)}"
            raise InputError(f"{locate(row)}{fault} {advice}")
    found = np.array([meanings[cell] for cell in cells])
    return _flagged_parts(name, found, marked, named_by_user) if is_flag else found


def groups(name: str, cells: list[str], parts: np.ndarray, locate: Locate) -> np.ndarray:
    advice = f"If '{name}' does not group the images, set data.columns.group=none."
    if missing := set(filter(is_missing, set(cells))):
        row = next(row for row, cell in enumerate(cells) if cell in missing)
        raise InputError(f"{locate(row)} has no group. Fill it in. {advice}")
    names, numbers = encode(canonical(cells))
    homes, counts = np.unique(np.unique(numbers * 3 + parts) // 3, return_counts=True)
    if (counts > 1).any():
        raise InputError(f"group '{names[homes[counts.argmax()]]}' is in several splits. Give it one. {advice}")
    needed = 1 + sum(part not in parts for part in (VAL, TEST))
    if 0 < len(set(numbers[parts == TRAIN])) < needed:
        raise InputError(f"'{name}' has too few groups to split by: at least {needed} are needed. {advice}")
    return numbers
