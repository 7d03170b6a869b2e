"""What each function does at a signed magnitude. Exported modules carry copies of these very lines."""

import math

from augsearch.policy.primitives import Kind, Tone, Warp


def ratio(change: float) -> float:
    """1 + change, or its inverse, so that both signs are equally strong."""
    return 1 + change if change >= 0 else 1 / (1 - change)


def shear_x(slope: float) -> Warp:
    return Warp(xy=slope, corner=True)


def shear_y(slope: float) -> Warp:
    return Warp(yx=slope, corner=True)


def translate_x(fraction: float) -> Warp:
    return Warp(move_x=fraction)


def translate_y(fraction: float) -> Warp:
    return Warp(move_y=fraction)


def rotate(degrees: float) -> Warp:
    # Rounded, so that quarter turns move whole pixels.
    cos, sin = round(math.cos(math.radians(degrees)), 12), round(math.sin(math.radians(degrees)), 12)
    return Warp(cos, -sin, sin, cos)


def horizontal_flip(_: float) -> Warp:
    return Warp(xx=-1)


def vertical_flip(_: float) -> Warp:
    return Warp(yy=-1)


def quarter_turn(turns: float) -> Warp:
    return rotate(90 * turns)


def shift(fraction: float) -> Warp:
    return Warp(jitter=fraction)


def zoom(change: float) -> Warp:
    return Warp(xx=1 / ratio(change), yy=1 / ratio(change))


def stretch(change: float) -> Warp:
    return Warp(xx=ratio(change) ** -0.5, yy=ratio(change) ** 0.5)


def shear(slope: float) -> Warp:
    return Warp(xy=slope)


def elastic(fraction: float) -> Warp:
    return Warp(elastic=fraction)


def resized_crop(share: float) -> Warp:
    return Warp(crop=share)


def scale_jitter(change: float) -> Warp:
    return Warp(rescale=change)


def brightness(change: float) -> Tone:
    return Tone(Kind.BLEND_BLACK, 1 + change)


def color(change: float) -> Tone:
    return Tone(Kind.BLEND_GREY, 1 + change)


def contrast(change: float) -> Tone:
    return Tone(Kind.BLEND_MEAN, 1 + change)


def sharpness(change: float) -> Tone:
    return Tone(Kind.BLEND_SMOOTH, 1 + change)


def posterize(bits: float) -> Tone:
    return Tone(Kind.POSTERIZE, round(bits))


def solarize(threshold: float) -> Tone:
    # The margin keeps a threshold that is a whole level on that level, despite rounding.
    return Tone(Kind.SOLARIZE, math.ceil(255 * threshold - 1e-3))


def autocontrast(_: float) -> Tone:
    return Tone(Kind.AUTOCONTRAST)


def equalize(_: float) -> Tone:
    return Tone(Kind.EQUALIZE)


def invert(_: float) -> Tone:
    return Tone(Kind.SOLARIZE, 0)


def hue(turn: float) -> Tone:
    return Tone(Kind.HUE, turn)


def gamma(change: float) -> Tone:
    return Tone(Kind.GAMMA, ratio(change))


def blur(fraction: float) -> Tone:
    return Tone(Kind.BLUR, fraction)


def noise(fraction: float) -> Tone:
    return Tone(Kind.NOISE, fraction)


def cutout(fraction: float) -> Tone:
    return Tone(Kind.ERASE, fraction)


def erase_grey(share: float) -> Tone:
    return Tone(Kind.GREY_BOX, share)


def erase_noise(share: float) -> Tone:
    return Tone(Kind.NOISE_BOX, share)


def solarize_add(fraction: float) -> Tone:
    return Tone(Kind.SOLARIZE_ADD, round(255 * fraction))


def low_resolution(loss: float) -> Tone:
    return Tone(Kind.LOW_RESOLUTION, 1 - loss)


def channel_gain(sigma: float) -> Tone:
    return Tone(Kind.CHANNEL_GAIN, sigma)


def channel_offset(sigma: float) -> Tone:
    return Tone(Kind.CHANNEL_OFFSET, sigma)
