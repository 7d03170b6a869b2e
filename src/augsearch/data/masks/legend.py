"""What the values of a set's masks mean: which are classes, which are not scored, and which come from blur."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from augsearch.config.schema.data import Ignored
from augsearch.data.dataset import IGNORED
from augsearch.data.masks.mask import Contents, packed
from augsearch.data.source import some
from augsearch.errors import InputError

_GREY = 0x010101  # times a level, gives its colour
_MOST_IN_ONE = 64  # classes in one mask
_SMALL_INDEX = 40  # grey levels that are meant to be seen lie further apart
_NOISE = 32  # how far JPEG moves black and white within a region
_USUAL_VOIDS = (255, -1, -100)


class Legend(NamedTuple):
    names: list[str]
    classes: list[np.ndarray]  # for each mask, the class or IGNORED for each of its values
    notes: list[str]


def _colour(ignored: Ignored) -> int | None:
    """data.ignore_index, if it is a colour."""
    if ignored is None or isinstance(ignored, int) or ignored == "none":
        return None
    try:
        parts = ImageColor.getrgb(ignored) if isinstance(ignored, str) else ignored
    except ValueError:
        parts = []
    if len(parts) != 3 or not all(0 <= part <= 255 for part in parts):
        raise InputError(f"data.ignore_index={ignored} is not one value, a colour such as [224,224,192], or none.")
    return int(packed(np.array(parts)))


def _palettes_differ(masks: Sequence[Contents]) -> bool:
    """Tools that compress PNGs number each file's colours anew."""
    pairs: set[tuple[int, int]] = set()
    for mask in masks:
        if mask.palette is not None:
            pairs.update(zip(mask.values.tolist(), mask.palette.tolist(), strict=True))
    return len(pairs) > len({index for index, _ in pairs})


def _meanings(masks: Sequence[Contents], by_colour: bool) -> list[np.ndarray]:
    """Each mask's values in terms that all masks share."""
    fractions = any((mask.values % 1).any() for mask in masks)
    meanings = []
    for mask in masks:
        values = np.rint(mask.values.astype(float) * (255 if fractions else 1))
        if by_colour and mask.palette is not None:
            values = mask.palette.astype(float)
        elif by_colour and not mask.coloured:
            values *= _GREY
        meanings.append(values)
    return meanings


def _solid(masks: Sequence[Contents], meanings: list[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate(meanings)[np.concatenate([mask.solid for mask in masks])])


def _is_blurred(masks: Sequence[Contents], meanings: list[np.ndarray]) -> bool:
    if any(mask.lossy or len(mask.values) > _MOST_IN_ONE for mask in masks):
        return True
    solid = _solid(masks, meanings)
    shades = np.setdiff1d(np.concatenate(meanings), solid)
    # Small indices that only mark thin things are classes.
    return len(solid) > 0 and len(shades[shades >= _SMALL_INDEX]) >= 3 and len(shades) >= len(solid)


def _black_or_white(masks: Sequence[Contents], meanings: list[np.ndarray]) -> tuple[list[np.ndarray], str]:
    """Blur can be undone between two classes. Among more, a shade may be an edge or a third class."""
    worst = max(masks, key=lambda mask: (mask.lossy, len(mask.values)))
    levels, solid = np.concatenate(meanings), _solid(masks, meanings)
    pixels = np.concatenate([mask.pixels for mask in masks])
    reaches_white = 255 - _NOISE <= levels.max() <= 255
    grey_regions = ((solid > _NOISE) & (solid < 255 - _NOISE)).any()
    grey_share = pixels[(levels > 2 * _NOISE) & (levels < 255 - 2 * _NOISE)].sum() / pixels.sum()
    if not reaches_white or grey_regions or grey_share > 0.2:
        raise InputError(
            f"The mask {worst.name} has {len(worst.values)} different values, as from JPEG, smoothing or one number "
            "for each object, so its classes are not clear. Save masks as PNG, with one value for each class."
        )
    note = f"Masks with shades from JPEG or smoothing, such as {worst.name}, were rounded to black and white"
    return [np.where(own > 127, 255.0, 0.0) for own in meanings], note


def _voids(found: np.ndarray) -> list[float]:
    """Beside indices, 255 and negative values mark what is not scored. Beside grey levels, 255 is white."""
    is_void = (found < 0) | (found == 255)
    rest = found[~is_void]
    are_indices = len(rest) >= 2 and rest.max() < max(_SMALL_INDEX, 2 * len(rest))
    return found[is_void].tolist() if are_indices else []


def _require_one_convention(masks: Sequence[Contents], meanings: list[np.ndarray]) -> None:
    """In masks of 0, 1 and 255 where the last two never meet, both may mean the object."""
    ones, whites = ([mask.name for mask, own in zip(masks, meanings, strict=True) if v in own] for v in (1, 255))
    if not set(ones) & set(whites):
        raise InputError(
            f"The mask {ones[0]} holds 0 and 1, but {whites[0]} holds 0 and 255. Save them alike; or set "
            "data.ignore_index=255 if that is not scored, or =none if it is a class."
        )


def legend(masks: Sequence[Contents], ignored: Ignored) -> Legend:
    colour = _colour(ignored)
    by_colour = colour is not None or any(mask.coloured for mask in masks) or _palettes_differ(masks)
    meanings, notes = _meanings(masks, by_colour), []
    if _is_blurred(masks, meanings):
        meanings, note = _black_or_white(masks, meanings)
        notes.append(note)

    def name(value: float) -> str:
        return f"#{int(value):06x}" if by_colour else str(int(value))

    found = np.unique(np.concatenate(meanings))
    asked = ignored * (_GREY if by_colour else 1) if isinstance(ignored, int) else colour
    if asked is not None and asked not in found:
        absent = f"data.ignore_index={ignored} is in no mask. They hold {some(list(map(name, found)), 30)}"
        if ignored not in _USUAL_VOIDS:
            raise InputError(f"{absent}.")
        notes.append(absent)
    if ignored is None and found.tolist() == [0, 1, 255]:
        _require_one_convention(masks, meanings)
    kept = found[found != asked]
    if not by_colour and ignored != "none" and (voids := _voids(kept)):
        notes.append(f"Pixels of {some(list(map(name, voids)))} are not scored; data.ignore_index=none scores them")
        kept = np.setdiff1d(kept, voids)
    if len(kept) > IGNORED:
        worst = max(masks, key=lambda mask: len(mask.values))
        raise InputError(f"The masks, such as {worst.name}, hold {len(kept)} classes. At most {IGNORED} are read.")
    classes = [np.where(np.isin(own, kept), np.searchsorted(kept, own), IGNORED).astype(np.uint8) for own in meanings]
    return Legend(list(map(name, kept)), classes, notes)
