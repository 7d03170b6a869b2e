"""The few things a back end can do to an image. Every function is one of these, with parameters."""

from enum import IntEnum
from typing import NamedTuple

# ImageNet's mean and deviation over all channels. Stock recipes erase after they have normalised by these.
MEAN_LEVEL = 114
DEVIATION = 0.226  # over the range of levels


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
    GREY_BOX = 16  # a rectangle of MEAN_LEVEL inside the image; `amount` is its largest share of the area
    NOISE_BOX = 17  # the same, with Gaussian noise of DEVIATION
    SOLARIZE_ADD = 18  # add `amount` to the levels below 128
    LOW_RESOLUTION = 19  # keep the fraction `amount` of rows and columns, and enlarge them bilinearly
    CHANNEL_GAIN = 20  # multiply each channel by its own Gaussian around 1; `amount` is sigma
    CHANNEL_OFFSET = 21  # add its own Gaussian to each channel; `amount` is sigma over the range of levels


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
    # Either of these draws a window to fill the output with, in place of the matrix.
    crop: float = 0.0  # the window leaves out at most this share of the area
    rescale: float = 0.0  # it scales the content by a factor from 1 / (1 + this) to 1 + this


Primitive = Tone | Warp
