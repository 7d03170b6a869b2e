"""Policies of the wide space that are tried before any search."""

from typing import NamedTuple


class Start(NamedTuple):
    """Numbers run from 0 to 1 over the levels that the space has."""

    always: dict[str, float]  # by the name of a slot
    functions: tuple[str, ...] = ()  # of the sub-policies, in order, all at this probability and strength
    probability: float = 0.6
    strength: float = 0.33


_MIRROR = {"HorizontalFlip": 1.0}
_FLIPS: tuple[dict[str, float], ...] = ({}, _MIRROR, {**_MIRROR, "VerticalFlip": 1.0, "QuarterTurn": 1.0})
_NEAREST = {"interpolation": 1.0}
_SLIGHT = {"Shift": 0.11, **_NEAREST}
_WARPS = {"Shift": 0.22, "Rotate": 0.44, "Zoom": 0.33, "Stretch": 0.22, "Shear": 0.33, "Elastic": 0.33}
_TONES = ("Solarize", "Sharpness", "Equalize", "Color", "AutoContrast", "Posterize", "Contrast", "Gamma", "Brightness")

# Flips alone often suit a short fine-tuning best, and no stock recipe has them without a crop.
GENTLE = [Start(flips | _NEAREST) for flips in (_MIRROR, {**_MIRROR, "VerticalFlip": 1.0}, _FLIPS[2])]

# Gentle ones first, since a fine-tuned net wants those and its search may be short.
STARTS = [
    *(Start(flips | _NEAREST) for flips in _FLIPS),
    *(Start(flips | _SLIGHT | {"Zoom": 0.11, "Elastic": 0.11}, _TONES) for flips in _FLIPS[:2]),  # like RandAugment
    *(Start(flips | _NEAREST | {"Shift": 0.33}) for flips in _FLIPS),
    *(Start(flips | _WARPS) for flips in _FLIPS[::2]),
    Start(_MIRROR | {"ResizedCrop": 0.44, "Shift": 0.11}),
    Start(dict.fromkeys(_WARPS, 0.55) | {"Shift": 0.33}),
    # Where validation differs from training, one strong step matters most, and a mild prior would seldom draw it.
    Start(_SLIGHT | {"ChannelGain": 0.55, "ChannelOffset": 0.44}, ("Hue", "Color") * 5, 0.6, 0.8),  # another stain
    Start(_SLIGHT, ("Brightness", "Contrast", "Gamma") * 3, 1.0, 0.8),  # another light
    Start(_SLIGHT | {"LowResolution": 0.66}, ("Blur", "Noise") * 5, 0.6, 0.8),  # another scanner
    Start(_SLIGHT, ("Invert", "AutoContrast", "Invert", "Equalize", "Solarize", "Posterize"), 0.8, 0.8),  # other levels
]
