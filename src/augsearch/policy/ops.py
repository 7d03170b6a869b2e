"""The functions that a policy can name, one record each. The first 14 mean what torchvision's do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from augsearch.errors import InputError, unknown
from augsearch.policy.primitives import Kind, Primitive, Tone, Warp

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
    function: Callable[[Any, float], Any] | None = None  # a user's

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


def _rotation(degrees: float) -> Warp:
    # Rounded, so that quarter turns move whole pixels.
    cos, sin = (round(f(math.radians(degrees)), 12) for f in (math.cos, math.sin))
    return Warp(cos, -sin, sin, cos)


def _ratio(change: float) -> float:
    """1 + change, or its inverse, so that both signs are equally strong."""
    return 1 + change if change >= 0 else 1 / (1 - change)


def _blend(kind: Kind) -> Callable[[float], Tone]:
    return lambda change: Tone(kind, 1 + change)


def _threshold(fraction: float) -> Tone:
    # The margin keeps a threshold that is a whole level on that level, despite rounding in the file.
    return Tone(Kind.SOLARIZE, math.ceil(255 * fraction - 1e-3))


_signed = partial(Op, signs=EITHER_WAY)
_SLIDE = (0.0, 150 / 331)  # the paper's 150 pixels of 331
_DEGREES = "{:.3g}°"

_PAPER = [
    _signed("ShearX", "shear sideways by {}", lambda m: Warp(xy=m, corner=True), (0, 0.3), (0, 2)),
    _signed("ShearY", "shear up or down by {}", lambda m: Warp(yx=m, corner=True), (0, 0.3), (0, 2)),
    _signed("TranslateX", "move sideways by {} of the width", lambda m: Warp(move_x=m), _SLIDE, (0, 32)),
    _signed("TranslateY", "move up or down by {} of the height", lambda m: Warp(move_y=m), _SLIDE, (0, 32)),
    _signed("Rotate", "rotate by {}", _rotation, (0, 30), (0, 180), unit=_DEGREES),
    _signed("Brightness", "change brightness by {}", _blend(Kind.BLEND_BLACK), (0, 0.9)),
    _signed("Color", "change saturation by {}", _blend(Kind.BLEND_GREY), (0, 0.9), needs_rgb=True),
    _signed("Contrast", "change contrast by {}", _blend(Kind.BLEND_MEAN), (0, 0.9)),
    _signed("Sharpness", "change sharpness by {}", _blend(Kind.BLEND_SMOOTH), (0, 0.9)),
    Op("Posterize", "keep {} bits", partial(Tone, Kind.POSTERIZE), (8, 4), (0, 8), unit="{:.0f}", whole=True),
    Op("Solarize", "invert what is brighter than {}", _threshold, (1, 0)),
    Op("AutoContrast", "stretch the contrast", lambda _: Tone(Kind.AUTOCONTRAST)),
    Op("Equalize", "equalize the histogram", lambda _: Tone(Kind.EQUALIZE)),
    Op("Invert", "invert", lambda _: Tone(Kind.SOLARIZE, 0)),
]
_MORE_TONES = [
    _signed("Hue", "turn the hue by {}", partial(Tone, Kind.HUE), (0, 0.2), (0, 0.5), needs_rgb=True),
    _signed("Gamma", "change gamma by {}", lambda m: Tone(Kind.GAMMA, _ratio(m)), (0, 1), (0, 9)),
    Op("Blur", "blur over {} of the side", partial(Tone, Kind.BLUR), (0, 0.03), (0, 0.25), unit="{:.1%}"),
    Op("Noise", "add {} noise", partial(Tone, Kind.NOISE), (0, 0.15)),
]
_ALWAYS_ON = [
    Op("HorizontalFlip", "flip left to right", lambda _: Warp(xx=-1)),
    Op("VerticalFlip", "flip upside down", lambda _: Warp(yy=-1)),
    Op("QuarterTurn", "turn by 90°, 180° or 270°", lambda turns: _rotation(90 * turns), signs=(1, 2, 3)),
    Op("Shift", "shift by up to {} of each side", lambda m: Warp(jitter=m), (0, 0.28125)),
    _signed("Zoom", "zoom by {}", lambda m: Warp(xx=1 / _ratio(m), yy=1 / _ratio(m)), (0, 0.45), (0, 9)),
    _signed(
        "Stretch",
        "change the aspect ratio by {}",
        lambda m: Warp(xx=_ratio(m) ** -0.5, yy=_ratio(m) ** 0.5),
        (0, 0.63),
        (0, 9),
    ),
    _signed("Shear", "slant by {}", lambda m: Warp(xy=m), (0, 0.45), (0, 2)),
    Op("Elastic", "bend by {} of the side", lambda m: Warp(elastic=m), (0, 0.063), (0, 0.25), unit="{:.1%}"),
    Op("Cutout", "cover a square of {} of the side", partial(Tone, Kind.ERASE), (0, 0.63)),
]

PAPER_FUNCTIONS = tuple(op.name for op in _PAPER)
WIDE_FUNCTIONS = PAPER_FUNCTIONS + tuple(op.name for op in _MORE_TONES)
OPS = {op.name: op for op in _PAPER + _MORE_TONES + _ALWAYS_ON}


def find_op(name: str) -> Op:
    if isinstance(name, str) and name in OPS:
        return OPS[name]
    raise InputError(f"{unknown('function', name, OPS)} Your own must first be added with register_op.")


def custom_ops() -> dict[str, Op]:
    """In order of name, so that the order of registering cannot change a search."""
    return {name: op for name, op in sorted(OPS.items()) if op.function is not None}


def register_op(
    name: str,
    function: Callable[[Any, float], Any],
    magnitudes: tuple[float, float] | None = None,
    *,
    signed: bool = False,
) -> None:
    """Add an image function, to be searched, saved and applied like the built-in ones.

    `function(image, magnitude)` takes a uint8 tensor (C, H, W) and returns one of the same shape.
    `magnitudes` is (weakest, strongest), or None where it takes none. With `signed`, half of the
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
    )
