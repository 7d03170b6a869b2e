"""From a policy and a seed to a plan: what exactly happens to each image.

A plan is a float32 array (images, slots, COLUMNS). Each row is one primitive, in pixels, and an image's
rows end at the first whose kind is NOTHING. All randomness is here, so the back ends agree.
"""

import functools
import math
from typing import Any

import numpy as np

from augsearch.augment.boxes import BOX_DRAWS, cropped_box, erased_box, fitting_box, rescaled_box
from augsearch.augment.lean import kernel, part
from augsearch.augment.pointers import Pointer, at, local, start
from augsearch.policy.policy import Policy, Step
from augsearch.policy.primitives import DEVIATION, MEAN_LEVEL, Kind, Warp

# Columns of every row. DRAW is a random place in NORMALS.
KIND, AMOUNT, DRAW, FILL = range(4)
# A warp reads output pixel (x, y), counted from the centre, at (XX x + XY y + X0, YX x + YY y + Y0).
# Its AMOUNT is the elastic displacement, and WINDOW says whether it includes a resized crop or scale jitter.
XX, XY, X0, YX, YY, Y0, BILINEAR, WINDOW = range(4, 12)
TOP, LEFT, BOTTOM, RIGHT = range(4, 8)  # of an erased box. A noisy one's AMOUNT is the sigma of its noise
KEPT_ROWS, KEPT_COLUMNS = range(4, 6)  # at a low resolution
FUNCTION = 4  # of a custom step: an index into Program.functions
COLUMNS = 12
REFLECT = -1  # as FILL

# Noise and elastic fields are read from here, so that a plan need not hold a number for each pixel.
# RandomState's stream is frozen across NumPy releases. The length is prime, so rows do not line up.
NORMALS = np.random.RandomState(0).standard_normal(65521).astype(np.float32)
WAVES = 4  # an elastic field sums WAVES x WAVES products of cosines, for each axis
_DRAWS = len(NORMALS) - 2 * WAVES * WAVES

_OUTCOME_WIDTH = len(Warp._fields)
_CROP, _RESCALE = Warp._fields.index("crop"), Warp._fields.index("rescale")

for _function in (fitting_box, erased_box, cropped_box, rescaled_box):
    part(_function)  # kernels may now call it


@functools.lru_cache(maxsize=4096)
def _outcomes(step: Step, function: int) -> tuple[Kind, np.ndarray]:
    outcomes = step.outcomes()
    if isinstance(outcomes[0], Warp):
        return Kind.WARP, np.array(outcomes, np.float32)  # as torchvision holds them, which decides ties
    table = np.zeros((len(outcomes), _OUTCOME_WIDTH))
    table[:, 0], table[:, 1] = [outcome[1] for outcome in outcomes], function
    return outcomes[0].kind, table


class Program:
    """A policy as tables, from which plans are drawn for images of any size."""

    def __init__(self, policy: Policy) -> None:
        steps = list(policy.steps())
        self.functions = list(dict.fromkeys(step.op for step in steps if step.op.function))
        kinds, tables = [], [np.empty((0, _OUTCOME_WIDTH))]
        for step in steps:
            # A user may register a name again, so the outcomes of such steps are not remembered.
            kind, table = (
                _outcomes.__wrapped__(step, self.functions.index(step.op)) if step.op.function else _outcomes(step, 0)
            )
            kinds.append(kind)
            tables.append(table)
        starts = np.cumsum([len(table) for table in tables])
        columns = [step.probability for step in steps], kinds, starts[:-1], np.diff(starts)
        fill = REFLECT if policy.fill == "reflect" else int(policy.fill)
        bilinear = policy.interpolation == "bilinear"
        merged = [step for step in policy.always if policy.merge_warps and step.op.moves_pixels]
        self.slots = policy.depth - max(len(merged) - 1, 0)
        self._tables = (
            np.ascontiguousarray(np.array(columns, np.float64).T),
            np.concatenate(tables),
            np.cumsum([0, len(policy.always), *map(len, policy.sub_policies), len(policy.after)]),
            np.array([policy.picks, policy.merge_warps, bilinear, fill], np.int64),
        )

    def draw(self, images: int, height: int, width: int, seed: int) -> np.ndarray:
        plan = np.zeros((images, self.slots, COLUMNS), np.float32)
        _draw(plan, *self._tables, height, width, seed)
        return plan


def only_warps(plan: np.ndarray) -> np.ndarray:
    """The plan without its other primitives."""
    warps = plan[:, :, KIND] == Kind.WARP.value
    first_slots = np.sort(warps, axis=1)[:, ::-1]  # an image's rows end at the first empty one
    result = np.zeros(plan.shape, plan.dtype)
    result[first_slots] = plan[warps]
    return result


@part
def _uniform(state: Pointer) -> float:
    """SplitMix64: one word of state, so seeding costs nothing even for a single image."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@part
def _offset(move: float, jitter: float, side: int, state: Pointer) -> int:
    pixels = int(move * side * (1 + 1e-6))  # the margin: a fraction that means whole pixels gives them
    reach = int(jitter * side + 0.5)
    return pixels + int(_uniform(state) * (2 * reach + 1)) - reach if reach else pixels


@part
def _fill_draws(draws: Pointer, state: Pointer) -> None:
    for i in range(BOX_DRAWS):
        draws[i] = _uniform(state)


@part
def _add_warp(row: Pointer, warp: Pointer, height: int, width: int, state: Pointer) -> bool:
    """Follow the row's warp by another. Both map output to source, so the new matrix goes on the right.

    Returns whether the new one enlarges a window inside the image.
    """
    xx, xy, yx, yy, jitter, corner = warp[0], warp[1], warp[2], warp[3], warp[6], warp[8]
    x0 = corner * ((xx - 1) * width + xy * height) / 2 - _offset(warp[4], jitter, width, state)
    y0 = corner * (yx * width + (yy - 1) * height) / 2 - _offset(warp[5], jitter, height, state)
    inside = False
    if warp[_CROP] or warp[_RESCALE]:
        draws = local(BOX_DRAWS, np.float64)
        _fill_draws(draws, state)
        if warp[_CROP]:
            top, left, tall, wide = cropped_box(warp[_CROP], height, width, draws)
        else:
            top, left, tall, wide = rescaled_box(warp[_RESCALE], height, width, draws)
        xx, x0 = wide / width, left + (wide - width) / 2
        yy, y0 = tall / height, top + (tall - height) / 2
        row[WINDOW] = 1
        inside = tall <= height and wide <= width
    for first in (XX, YX):
        a, b = row[first], row[first + 1]
        row[first], row[first + 1] = a * xx + b * yx, a * xy + b * yy
        row[first + 2] += a * x0 + b * y0
    # Independent Gaussian fields add in squares.
    bend = warp[7] * min(height, width)
    row[AMOUNT] = math.sqrt(row[AMOUNT] * row[AMOUNT] + bend * bend)
    return inside


@part
def _set_square(row: Pointer, height: int, width: int, state: Pointer) -> None:
    side = int(row[AMOUNT] * min(height, width) + 0.5)
    top, left = int(_uniform(state) * height) - side // 2, int(_uniform(state) * width) - side // 2
    row[TOP], row[BOTTOM] = max(top, 0), min(top + side, height)
    row[LEFT], row[RIGHT] = max(left, 0), min(left + side, width)
    if row[FILL] == REFLECT:
        row[FILL] = 128


@part
def _set_tone(row: Pointer, height: int, width: int, state: Pointer) -> None:
    """Turns the row's amount into pixels, for the primitives that need them."""
    kind, amount = row[KIND], np.float64(row[AMOUNT])
    if kind == Kind.ERASE.value:
        _set_square(row, height, width, state)
    elif kind == Kind.GREY_BOX.value or kind == Kind.NOISE_BOX.value:
        draws = local(BOX_DRAWS, np.float64)
        _fill_draws(draws, state)
        top, left, tall, wide = erased_box(amount, height, width, draws)
        row[TOP], row[LEFT], row[BOTTOM], row[RIGHT] = top, left, top + tall, left + wide
        row[FILL], row[AMOUNT] = MEAN_LEVEL, DEVIATION
    elif kind == Kind.LOW_RESOLUTION.value:
        row[KEPT_ROWS], row[KEPT_COLUMNS] = max(round(amount * height), 1), max(round(amount * width), 1)


@part
def _add_step(rows: Pointer, used: int, kind: float, outcome: Pointer, looks: Any, size: Any, state: Pointer) -> int:
    """Adds a drawn step to an image's rows, and returns how many are used now."""
    merge, bilinear, fill = looks
    height, width = size
    merged = merge != 0 and kind == Kind.WARP.value
    row = at(rows, 0 if merged else used * COLUMNS)
    is_new = row[KIND] != kind
    if is_new:
        if merged:  # the first warp goes ahead of all else
            for i in range(used * COLUMNS - 1, -1, -1):
                rows[i + COLUMNS], rows[i] = rows[i], 0
        row[KIND], row[DRAW] = kind, int(_uniform(state) * _DRAWS)
    row[FILL] = fill
    if kind == Kind.WARP.value:
        if is_new:
            row[XX], row[YY], row[BILINEAR] = 1, 1, bilinear
        if _add_warp(row, outcome, height, width, state) and is_new:
            row[FILL] = REFLECT  # or else the fill would bleed into a window at the image's edge
    else:
        row[AMOUNT], row[FUNCTION] = outcome[0], outcome[1]
        _set_tone(row, height, width, state)
    return used + is_new


@kernel
def _draw(
    plan: np.ndarray,
    steps: np.ndarray,
    outcomes: np.ndarray,
    bounds: np.ndarray,
    settings: np.ndarray,
    height: int,
    width: int,
    seed: int,
) -> None:
    images, slots, _ = plan.shape
    setting, bound = start(settings), start(bounds)
    picks, looks = setting[0], (setting[1], setting[2], setting[3])
    state = local(1, np.uint64)
    state[0] = seed
    # The groups of steps are `always`, each sub-policy, and `after`.
    sub_policies = len(bounds) - 3
    last_turn = 1 + picks if sub_policies > 0 else 1
    for image in range(images):
        rows, used = at(start(plan), image * slots * COLUMNS), 0
        for turn in range(last_turn + 1):
            if turn == 0:
                group = 0
            elif turn < last_turn:
                group = 1 + int(_uniform(state) * sub_policies)
            else:
                group = 1 + sub_policies
            for index in range(bound[group], bound[group + 1]):
                step = at(start(steps), 4 * index)  # its probability, kind, first outcome and number of outcomes
                if _uniform(state) < step[0]:
                    chosen = int(step[2]) + int(_uniform(state) * step[3])
                    outcome = at(start(outcomes), chosen * _OUTCOME_WIDTH)
                    used = _add_step(rows, used, step[1], outcome, looks, (height, width), state)
