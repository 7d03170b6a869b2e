"""One program for each channel of each image, which branches on that image's primitive."""

from typing import TypeAlias

import triton
import triton.language as tl

from augsearch.augment import plan
from augsearch.policy.primitives import Kind

# Triton reads only globals that are marked constant.
KIND, AMOUNT, DRAW, FILL, XX, YX, BILINEAR, TOP, LEFT, BOTTOM, RIGHT, WAVES, NORMALS = map(
    tl.constexpr,
    (
        *(plan.KIND, plan.AMOUNT, plan.DRAW, plan.FILL, plan.XX, plan.YX, plan.BILINEAR),
        *(plan.TOP, plan.LEFT, plan.BOTTOM, plan.RIGHT, plan.WAVES, len(plan.NORMALS)),
    ),
)
WARP, BLACK, MEAN, GREY, SMOOTH, SOLARIZE, POSTERIZE, AUTOCONTRAST, EQUALIZE, GAMMA, NOISE, ERASE = (
    tl.constexpr(kind.value)
    for kind in (
        *(Kind.WARP, Kind.BLEND_BLACK, Kind.BLEND_MEAN, Kind.BLEND_GREY, Kind.BLEND_SMOOTH, Kind.SOLARIZE),
        *(Kind.POSTERIZE, Kind.AUTOCONTRAST, Kind.EQUALIZE, Kind.GAMMA, Kind.NOISE, Kind.ERASE),
    )
)
Value: TypeAlias = tl.tensor  # a pointer, a number or a block of either
BLOCK = 1024
_BLOCK = tl.constexpr(BLOCK)


@triton.jit
def _rint(values: Value) -> Value:
    return (values + 12582912.0) - 12582912.0  # 1.5 * 2**23 leaves no room for a fraction


@triton.jit
def _luma(image: Value, places: Value, inside: Value, pixels: Value) -> Value:
    red, green = tl.load(image + places, inside, 0), tl.load(image + pixels + places, inside, 0)
    blue = tl.load(image + 2 * pixels + places, inside, 0)
    return tl.floor(0.2989 * red.to(tl.float32) + 0.587 * green.to(tl.float32) + 0.114 * blue.to(tl.float32))


@triton.jit(do_not_specialize=["pitch", "channels", "pixels"])
def tabulate(images: Value, rows: Value, tables: Value, pitch: Value, channels: Value, pixels: Value) -> None:
    """The look-up table of each plane: the identity, unless its primitive depends on the level alone."""
    plane = tl.program_id(0).to(tl.int64)
    row, image = rows + plane // channels * pitch, images + plane // channels * channels * pixels
    kind, amount = tl.load(row + KIND), tl.load(row + AMOUNT)
    levels, block = tl.arange(0, 256), tl.arange(0, _BLOCK)
    table = levels.to(tl.float32)
    if kind == BLACK:
        table *= amount
    elif kind == MEAN:
        sums = tl.zeros([_BLOCK], tl.float32)
        if channels == 3:
            for start in range(0, pixels, _BLOCK):
                sums += _luma(image, start + block, start + block < pixels, pixels)
        else:
            for start in range(0, channels * pixels, _BLOCK):
                sums += tl.load(image + start + block, start + block < channels * pixels, 0).to(tl.float32) / channels
        table = table * amount + tl.sum(sums) / pixels * (1 - amount)
    elif kind == SOLARIZE:
        table = tl.where(table >= amount, 255 - table, table)
    elif kind == POSTERIZE:
        table = (levels & (256 - (1 << (8 - amount.to(tl.int32))))).to(tl.float32)
    elif kind == GAMMA:
        table = tl.where(levels > 0, tl.exp2(tl.log2(tl.maximum(table, 1) / 255) * amount) * 255.999, 0.0)
    elif (kind == AUTOCONTRAST) | (kind == EQUALIZE):
        counts = tl.zeros([256], tl.int32)
        for start in range(0, pixels, _BLOCK):
            values = tl.load(images + plane * pixels + start + block, start + block < pixels, 0)
            counts += tl.histogram(values.to(tl.int32), 256)
        counts -= tl.where(levels == 0, tl.sum(counts) - pixels, 0)  # the zeros past the end
        low, high = tl.min(tl.where(counts > 0, levels, 255)), tl.max(tl.where(counts > 0, levels, 0))
        step = tl.sum(tl.where(levels < high, counts, 0)) // 255
        if (kind == AUTOCONTRAST) & (high > low):
            table = (table - low) * (255.0 / (high - low)) + 1e-3
        if (kind == EQUALIZE) & (step > 0):
            table = ((tl.cumsum(counts) - counts + step // 2) // step).to(tl.float32)
    tl.store(tables + plane * 256 + levels, tl.minimum(tl.maximum(table, 0), 255).to(tl.uint8))


@triton.jit
def _source(
    row: Value, matrix: Value, weights: Value, xs: Value, ys: Value, height: Value, width: Value, side: Value
) -> Value:
    """One coordinate of where pixels are read from, rounded in the same steps as torchvision's grid."""
    half = side * 0.5
    along, down = tl.div_rn(tl.load(matrix), half), tl.div_rn(tl.load(matrix + 1), half)
    grid = tl.fma(ys - (height - 1) * 0.5, down, (xs - (width - 1) * 0.5) * along)
    places = tl.fma(grid + tl.div_rn(tl.load(matrix + 2), half) + 1, half, -0.5)
    amount = tl.load(row + AMOUNT)
    if amount > 0:
        across, downwards = (xs + 0.5) * (3.14159265 / width), (ys + 0.5) * (3.14159265 / height)
        for i in tl.static_range(WAVES):
            for j in tl.static_range(WAVES):
                gain = tl.load(weights + i * WAVES + j) * amount * 0.5
                places += gain * tl.cos((i + 1) * downwards) * tl.cos((j + 1) * across)
    if tl.load(row + FILL) < 0:
        folded = tl.abs(places + 0.5 - 2 * side * _rint((places + 0.5) / (2 * side)))
        places = tl.minimum(tl.maximum(folded - 0.5, 0), side - 1)
    if tl.load(row + BILINEAR) == 0:
        places = _rint(places)
    return places


@triton.jit
def _pixel(plane: Value, xs: Value, ys: Value, height: Value, width: Value, fill: Value) -> Value:
    inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)
    return tl.where(inside, tl.load(plane + ys * width + xs, inside, 0).to(tl.float32), fill)


@triton.jit(do_not_specialize=["pitch", "channels", "height", "width"])
def apply_slot(
    images: Value,
    results: Value,
    rows: Value,
    tables: Value,
    normals: Value,
    pitch: Value,
    channels: Value,
    height: Value,
    width: Value,
) -> None:
    number, pixels = tl.program_id(0).to(tl.int64), height * width
    row, plane = rows + number // channels * pitch, images + number * pixels
    kind, amount, fill = tl.load(row + KIND), tl.load(row + AMOUNT), tl.maximum(tl.load(row + FILL), 0)
    draw, places = tl.load(row + DRAW).to(tl.int32), tl.program_id(1) * _BLOCK + tl.arange(0, _BLOCK)
    inside, xs, ys = places < pixels, places % width, places // width
    values = tl.load(tables + number * 256 + tl.load(plane + places, inside, 0).to(tl.int32)).to(tl.float32)
    if kind == WARP:
        x = _source(row, row + XX, normals + draw, xs, ys, height, width, width)
        y = _source(row, row + YX, normals + draw + WAVES * WAVES, xs, ys, height, width, height)
        left, top = tl.floor(x).to(tl.int32), tl.floor(y).to(tl.int32)
        values = _pixel(plane, left, top, height, width, fill)
        if tl.load(row + BILINEAR) > 0:
            values += (_pixel(plane, left + 1, top, height, width, fill) - values) * (x - left)
            lower = _pixel(plane, left, top + 1, height, width, fill)
            lower += (_pixel(plane, left + 1, top + 1, height, width, fill) - lower) * (x - left)
            values += (lower - values) * (y - top) + 0.5
    elif (kind == GREY) & (channels == 3):
        values = values * amount + _luma(images + number // 3 * 3 * pixels, places, inside, pixels) * (1 - amount)
    elif kind == SMOOTH:
        total = 4 * values
        for tap in tl.static_range(9):
            total += _pixel(plane, xs + (tap % 3 - 1), ys + (tap // 3 - 1), height, width, 0.0)
        inner = (xs > 0) & (xs < width - 1) & (ys > 0) & (ys < height - 1)
        values += tl.where(inner, (_rint(total / 13) - values) * (1 - amount), 0.0)
    elif kind == NOISE:
        values += 255 * amount * tl.load(normals + (draw + number % channels * pixels + places) % NORMALS) + 0.5
    elif kind == ERASE:
        covered = (xs >= tl.load(row + LEFT)) & (xs < tl.load(row + RIGHT))
        values = tl.where(covered & (ys >= tl.load(row + TOP)) & (ys < tl.load(row + BOTTOM)), fill, values)
    tl.store(results + number * pixels + places, tl.minimum(tl.maximum(values, 0), 255).to(tl.uint8), inside)
