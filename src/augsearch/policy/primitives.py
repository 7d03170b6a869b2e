"""The few things a back end can do to an image. Every function is one of these, with parameters."""

from enum import IntEnum
from typing import NamedTuple


class Kind(IntEnum):
    NOTHING = 0
    WARP = 1
    # Blends: target + amount * (image - target).
    BLEND_BLACK = 2
    BLEND_MEAN = 3
    BLEND_GREY = 4
    BLEND_SMOOTH = 5
    SOLARIZE = 6  # invert the levels from `amount` up
    POSTERIZE = 7  # keep `amount` bits
    AUTOCONTRAST = 8
    EQUALIZE = 9
    GAMMA = 10  # raise to the power `amount`
    HUE = 11  # turn the colour wheel by the fraction `amount`
    BLUR = 12  # Gaussian; `amount` is sigma over the shorter side
    NOISE = 13  # Gaussian; `amount` is sigma over the range of levels
    ERASE = 14  # a square anywhere; `amount` is its side over the shorter side
    CUSTOM = 15  # a user's function; `amount` is its magnitude


class Tone(NamedTuple):
    """Any primitive that leaves pixels where they are."""

    kind: Kind
    amount: float = 0.0


class Warp(NamedTuple):
    """Where an output pixel is read from: the matrix [[xx, xy], [yx, yy]] about the centre, y down."""

    xx: float = 1.0
    xy: float = 0.0
    yx: float = 0.0
    yy: float = 1.0
    move_x: float = 0.0  # the content moves right by this fraction of the width, cut to whole pixels
    move_y: float = 0.0
    jitter: float = 0.0  # and by whole pixels drawn within this fraction of each side
    elastic: float = 0.0  # root mean square of a smooth random displacement, over the shorter side
    corner: bool = False  # the matrix acts about the top left corner instead


Primitive = Tone | Warp
