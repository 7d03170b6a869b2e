"""The functions that a policy can name, one record each. The first 14 mean what torchvision's do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from augsearch.errors import InputError, unknown
from augsearch.policy import meanings
from augsearch.policy.primitives import Kind, Primitive, Tone, Warp
from augsearch.policy.signatures import gets_magnitude

EITHER_WAY = (1, -1)


@dataclass(frozen=True)
class Op:
    name: str
    words: str  # for people; {} stands for the magnitude
    meaning: Callable[[float], Primitive]  # of the magnitude times one of `signs`
    levels: tuple[float, float] | None = None  # magnitudes at the weakest and strongest level
    limits: tuple[float, float] = (0.0, 1.0)  # what a policy file may hold
    signs: tuple[int, ...] = (1,)  # one is drawn for each image
    unit: str = "{:.0%}"
    whole: bool = False  # magnitudes are whole numbers
    needs_rgb: bool = False  # does nothing to other images
    function: Callable[..., Any] | None = None  # a user's
    gets_magnitude: bool = True  # whether that is called with one
    configured: bool = False  # it comes from one run's space.functions, so other runs do not search it

    @property
    def moves_pixels(self) -> bool:
        return isinstance(self.meaning(1), Warp)

    def magnitude(self, strength: float) -> float | None:
        """The magnitude at a strength from 0 (the weakest level) to 1."""
        if self.levels is None:
            return None
        weakest, strongest = self.levels
        value = weakest + strength * (strongest - weakest)
        return round(value) if self.whole else float(f"{value:.7g}")

    def strength(self, magnitude: float) -> float:
        assert self.levels is not None
        weakest, strongest = self.levels
        return (magnitude - weakest) / (strongest - weakest)


_signed = partial(Op, signs=EITHER_WAY)
_SLIDE = (0.0, 150 / 331)  # the paper's 150 pixels of 331

_PAPER = [
    _signed("ShearX", "shear sideways by {}", meanings.shear_x, (0, 0.3), (0, 2)),
    _signed("ShearY", "shear up or down by {}", meanings.shear_y, (0, 0.3), (0, 2)),
    _signed("TranslateX", "move sideways by {} of the width", meanings.translate_x, _SLIDE, (0, 32)),
    _signed("TranslateY", "move up or down by {} of the height", meanings.translate_y, _SLIDE, (0, 32)),
    _signed("Rotate", "rotate by {}", meanings.rotate, (0, 30), (0, 180), unit="{:.0f}°"),
    _signed("Brightness", "change brightness by {}", meanings.brightness, (0, 0.9)),
    _signed("Color", "change saturation by {}", meanings.color, (0, 0.9), needs_rgb=True),
    _signed("Contrast", "change contrast by {}", meanings.contrast, (0, 0.9)),
    _signed("Sharpness", "change sharpness by {}", meanings.sharpness, (0, 0.9)),
    Op("Posterize", "keep {} bits", meanings.posterize, (8, 4), (0, 8), unit="{:.0f}", whole=True),
    Op("Solarize", "invert above a threshold of {}", meanings.solarize, (1, 0)),
    Op("AutoContrast", "stretch the contrast", meanings.autocontrast),
    Op("Equalize", "equalize the histogram", meanings.equalize),
    Op("Invert", "invert", meanings.invert),
]
_MORE_TONES = [
    _signed("Hue", "turn the hue by {}", meanings.hue, (0, 0.2), (0, 0.5), needs_rgb=True),
    _signed("Gamma", "change gamma by {}", meanings.gamma, (0, 1), (0, 9)),
    Op("Blur", "blur over {} of the side", meanings.blur, (0, 0.03), (0, 0.25), unit="{:.1%}"),
    Op("Noise", "add {} noise", meanings.noise, (0, 0.15)),
    Op("EraseNoise", "cover at most {} of the area with noise", meanings.erase_noise, (0, 0.45)),
]
_ALWAYS_ON = [
    Op("HorizontalFlip", "flip left to right", meanings.horizontal_flip),
    Op("VerticalFlip", "flip upside down", meanings.vertical_flip),
    Op("QuarterTurn", "turn by 90°, 180° or 270°", meanings.quarter_turn, signs=(1, 2, 3)),
    Op("Shift", "shift by at most {} of each side", meanings.shift, (0, 9 / 32)),
    _signed("Zoom", "zoom in or out by {}", meanings.zoom, (0, 0.45), (0, 9)),
    _signed("Stretch", "change the aspect ratio by {}", meanings.stretch, (0, 0.63), (0, 9)),
    _signed("Shear", "slant by {}", meanings.shear, (0, 0.45), (0, 2)),
    Op("Elastic", "bend by {} of the side", meanings.elastic, (0, 0.063), (0, 0.25), unit="{:.1%}"),
    Op("Cutout", "cover a square of {} of the side", meanings.cutout, (0, 0.63)),
    Op("ResizedCrop", "crop away at most {} of the area, and resize", meanings.resized_crop, (0, 0.9)),
    Op("LowResolution", "lower the resolution by {}", meanings.low_resolution, (0, 0.72), (0, 0.95)),
    Op("ChannelGain", "scale each channel by about {}", meanings.channel_gain, (0, 0.36), (0, 0.5)),
    Op("ChannelOffset", "offset each channel by about {}", meanings.channel_offset, (0, 0.18), (0, 0.5)),
]
_FOR_RECIPES = [
    Op("ScaleJitter", "resize by at most {} either way, and crop or pad", meanings.scale_jitter, (0, 1), (0, 9)),
    Op("EraseGrey", "cover at most {} of the area with grey", meanings.erase_grey, (0, 0.5)),
    Op("SolarizeAdd", "add {} to the darker half of the levels", meanings.solarize_add, (0, 110 / 255), (0, 0.5)),
]

PAPER_FUNCTIONS = tuple(op.name for op in _PAPER)
WIDE_FUNCTIONS = PAPER_FUNCTIONS + tuple(op.name for op in _MORE_TONES)
OPS = {op.name: op for op in _PAPER + _MORE_TONES + _ALWAYS_ON + _FOR_RECIPES}


def find_op(name: str) -> Op:
    if isinstance(name, str) and name in OPS:
        return OPS[name]
    raise InputError(f"{unknown('function', name, OPS)} Your own must first be added with register_op.")


def custom_ops() -> dict[str, Op]:
    """Those from `register_op`, which every search takes."""
    return {name: op for name, op in OPS.items() if op.function is not None and not op.configured}


def register_op(
    name: str,
    function: Callable[..., Any],
    magnitudes: tuple[float, float] | None = None,
    *,
    signed: bool = False,
) -> None:
    """Add an image function, to be searched, saved and applied like the built-in ones.

    `function(image, magnitude)` takes a uint8 tensor (C, H, W) and returns one of the same shape.
    `magnitudes` is (weakest, strongest), or None for a `function(image)`. With `signed`, half of the
    images get the negative. Registering a name again replaces the function, as notebooks need.
    """
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"A function's name must be one word of letters, digits and _, not {name!r}.")
    if name in OPS and OPS[name].function is None:
        raise InputError(f"'{name}' is a built-in function. Choose another name.")
    if not callable(function):
        raise InputError(f"'{name}' needs a function of an image and a magnitude, not {function!r}.")
    levels = None
    if magnitudes is not None:
        if len(magnitudes) != 2 or magnitudes[0] == magnitudes[1] or not all(map(math.isfinite, magnitudes)):
            raise InputError(f"The magnitudes of '{name}' must be two different numbers: weakest, strongest.")
        levels = float(f"{magnitudes[0]:.7g}"), float(f"{magnitudes[1]:.7g}")
    OPS[name] = Op(
        name,
        f"apply {name} at {{}}" if levels else f"apply {name}",
        partial(Tone, Kind.CUSTOM),
        levels,
        (min(levels), max(levels)) if levels else (0, 0),
        EITHER_WAY if signed else (1,),
        "{:.3g}",
        function=function,
        gets_magnitude=gets_magnitude(name, function, wanted=levels is not None or signed),
    )
