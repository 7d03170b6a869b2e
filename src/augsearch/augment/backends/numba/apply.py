"""Carries out a plan on a batch, one image at a time so that each stays in the cache.

Each primitive's function is compiled when a plan first needs it, so a policy waits only for its own.
"""

from collections.abc import Callable

import numpy as np

from augsearch.augment import lean
from augsearch.augment.backends.numba import filters, moves, tones, upright, warps
from augsearch.augment.backends.numba.instructions import TILE
from augsearch.augment.backends.numba.job import JOB_TYPE, Job
from augsearch.augment.plan import AMOUNT, BILINEAR, COLUMNS, KIND, NORMALS, WINDOW, X0, XX, XY, Y0, YX, YY
from augsearch.augment.pointers import Pointer, at, copy, start
from augsearch.policy.primitives import Kind

# A warp has several functions, which are numbered after the kinds.
_FLIP, _TURN, _UPRIGHT_NEAREST, _UPRIGHT_BILINEAR, _NEAREST, _BILINEAR = range(len(Kind), len(Kind) + 6)
_FUNCTIONS: dict[int, Callable[[Job], None]] = {
    Kind.BLEND_BLACK: tones.blend_flat,
    Kind.BLEND_MEAN: tones.blend_flat,
    Kind.BLEND_GREY: tones.blend_grey,
    Kind.BLEND_SMOOTH: filters.blend_smooth,
    Kind.SOLARIZE: tones.solarize,
    Kind.POSTERIZE: tones.posterize,
    Kind.AUTOCONTRAST: tones.autocontrast,
    Kind.EQUALIZE: tones.equalize,
    Kind.GAMMA: tones.gamma,
    Kind.HUE: tones.hue,
    Kind.BLUR: filters.blur,
    Kind.NOISE: tones.noise,
    Kind.ERASE: tones.erase,
    Kind.GREY_BOX: tones.erase,
    Kind.NOISE_BOX: tones.erase,
    Kind.SOLARIZE_ADD: tones.solarize_add,
    Kind.LOW_RESOLUTION: filters.low_resolution,
    Kind.CHANNEL_GAIN: tones.change_channels,
    Kind.CHANNEL_OFFSET: tones.change_channels,
    _FLIP: moves.flip_and_shift,
    _TURN: moves.turn_and_shift,
    _UPRIGHT_NEAREST: upright.nearest,
    _UPRIGHT_BILINEAR: upright.bilinear,
    _NEAREST: warps.nearest,
    _BILINEAR: warps.bilinear,
}
_ADDRESSES = np.zeros(max(_FUNCTIONS) + 1, np.int64)  # 0 until the function is compiled


def apply(images: np.ndarray, plan: np.ndarray, source: np.ndarray | None = None) -> None:
    """Change a C-contiguous uint8 batch (N, C, H, W) in place, or fill it from `source` and change that."""
    plan, in_place = np.ascontiguousarray(plan), source is None
    while missing := _apply(images, images if in_place else source, in_place, plan, NORMALS, _ADDRESSES):
        _ADDRESSES[missing] = lean.address(_FUNCTIONS[missing], JOB_TYPE)


@lean.part
def _function_for(row: Pointer, height: int, width: int) -> int:
    """The number of the quickest function that can carry out the row, or 0 for an empty one."""
    if row[KIND] != Kind.WARP.value:
        return int(row[KIND])
    # `&` and not `and`, whose branches are slow to compile.
    is_upright = (row[XY] == 0) & (row[YX] == 0) & (row[AMOUNT] == 0)
    is_sideways = (row[XX] == 0) & (row[YY] == 0) & (row[AMOUNT] == 0)
    whole = (row[X0] == np.rint(row[X0])) & (row[Y0] == np.rint(row[Y0]))
    whole &= (abs(row[X0]) < width) & (abs(row[Y0]) < height)
    if whole & is_upright & (abs(row[XX]) == 1) & (abs(row[YY]) == 1):
        return _FLIP
    if whole & is_sideways & (abs(row[XY]) == 1) & (abs(row[YX]) == 1) & (height == width) & (width >= TILE):
        return _TURN
    if row[BILINEAR] == 0:
        return _UPRIGHT_NEAREST if is_upright else _NEAREST
    # Other upright warps would suit it too, but its rounding would change the results of stored runs.
    return _UPRIGHT_BILINEAR if is_upright & (row[WINDOW] != 0) else _BILINEAR


@lean.kernel
def _apply(
    images: np.ndarray, source: np.ndarray, in_place: bool, plan: np.ndarray, normals: np.ndarray, addresses: np.ndarray
) -> int:
    """Returns 0, or else changes nothing and returns the number of a function that must be compiled first."""
    count, channels, height, width = images.shape
    _, slots, _ = plan.shape
    size, address = channels * height * width, start(addresses)
    for index in range(count * slots):
        function = _function_for(at(start(plan), index * COLUMNS), height, width)
        if function != 0 and address[function] == 0:
            return function
    for index in range(count):
        pixels, current = at(start(images), index * size), at(start(source), index * size)
        arrived = in_place  # whether the image is in `pixels` yet
        for slot in range(slots):
            row = at(start(plan), (index * slots + slot) * COLUMNS)
            if row[KIND] == Kind.NOTHING.value:
                break
            if not arrived and row[KIND] != Kind.WARP.value:
                copy(current, pixels, size)
            job = Job(current, pixels, row, start(normals), channels, height, width, arrived)
            lean.call(address[_function_for(row, height, width)], job)
            current, arrived = pixels, True
        if not arrived:
            copy(current, pixels, size)
    return 0
