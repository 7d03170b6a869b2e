"""From a policy and a seed to a plan: what exactly happens to each image.

A plan is a float32 array (images, slots, COLUMNS). Each row is one primitive, in pixels, and an image's
rows end at the first whose kind is NOTHING. All randomness is here, so the back ends agree.
"""

import functools
import math

import numpy as np
from numba.extending import register_jitable

from augsearch.augment.boxes import BOX_DRAWS, cropped_box, erased_box, fitting_box, rescaled_box
from augsearch.jit import kernel, part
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
    register_jitable(_function)  # kernels may now call it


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
            np.array([self.slots, policy.picks, policy.merge_warps, bilinear, fill], np.int64),
        )

    def draw(self, images: int, height: int, width: int, seed: int) -> np.ndarray:
        return _draw(*self._tables, images, height, width, seed)


def only_warps(plan: np.ndarray) -> np.ndarray:
    """The plan without its other primitives."""
    warps = plan[:, :, KIND] == Kind.WARP.value
    first_slots = np.sort(warps, axis=1)[:, ::-1]  # an image's rows end at the first empty one
    result = np.zeros(plan.shape, plan.dtype)
    result[first_slots] = plan[warps]
    return result


@part
def _uniform(state: np.ndarray) -> float:
    """SplitMix64: one word of state, so seeding costs nothing even for a single image."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@part
def _offset(move: float, jitter: float, side: int, state: np.ndarray) -> int:
    pixels = int(move * side * (1 + 1e-6))  # the margin: a fraction that means whole pixels gives them
    reach = int(jitter * side + 0.5)
    return pixels + int(_uniform(state) * (2 * reach + 1)) - reach if reach else pixels


@part
def _box_draws(state: np.ndarray) -> np.ndarray:
    draws = np.empty(BOX_DRAWS)
    for i in range(BOX_DRAWS):
        draws[i] = _uniform(state)
    return draws


@part
def _add_warp(row: np.ndarray, warp: np.ndarray, height: int, width: int, state: np.ndarray) -> bool:
    """Follow the row's warp by another. Both map output to source, so the new matrix goes on the right.

    Returns whether the new one enlarges a window inside the image.
    """
    xx, xy, yx, yy, jitter, corner = warp[0], warp[1], warp[2], warp[3], warp[6], warp[8]
    x0 = corner * ((xx - 1) * width + xy * height) / 2 - _offset(warp[4], jitter, width, state)
    y0 = corner * (yx * width + (yy - 1) * height) / 2 - _offset(warp[5], jitter, height, state)
    inside = False
    if warp[_CROP] or warp[_RESCALE]:
        if warp[_CROP]:
            top, left, tall, wide = cropped_box(warp[_CROP], height, width, _box_draws(state))
        else:
            top, left, tall, wide = rescaled_box(warp[_RESCALE], height, width, _box_draws(state))
        xx, x0 = wide / width, left + (wide - width) / 2
        yy, y0 = tall / height, top + (tall - height) / 2
        row[WINDOW] = 1
        inside = tall <= height and wide <= width
    for at in (XX, YX):
        a, b = row[at], row[at + 1]
        row[at], row[at + 1] = a * xx + b * yx, a * xy + b * yy
        row[at + 2] += a * x0 + b * y0
    # Independent Gaussian fields add in squares.
    row[AMOUNT] = math.sqrt(row[AMOUNT] ** 2 + (warp[7] * min(height, width)) ** 2)
    return inside


@part
def _set_square(row: np.ndarray, height: int, width: int, state: np.ndarray) -> None:
    side = int(row[AMOUNT] * min(height, width) + 0.5)
    top, left = int(_uniform(state) * height) - side // 2, int(_uniform(state) * width) - side // 2
    row[TOP], row[BOTTOM] = max(top, 0), min(top + side, height)
    row[LEFT], row[RIGHT] = max(left, 0), min(left + side, width)
    if row[FILL] == REFLECT:
        row[FILL] = 128


@part
def _set_tone(row: np.ndarray, height: int, width: int, state: np.ndarray) -> None:
    """Turns the row's amount into pixels, for the primitives that need them."""
    kind, amount = row[KIND], np.float64(row[AMOUNT])
    if kind == Kind.ERASE.value:
        _set_square(row, height, width, state)
    elif kind == Kind.GREY_BOX.value or kind == Kind.NOISE_BOX.value:
        top, left, tall, wide = erased_box(amount, height, width, _box_draws(state))
        row[TOP], row[LEFT], row[BOTTOM], row[RIGHT] = top, left, top + tall, left + wide
        row[FILL], row[AMOUNT] = MEAN_LEVEL, DEVIATION
    elif kind == Kind.LOW_RESOLUTION.value:
        row[KEPT_ROWS], row[KEPT_COLUMNS] = max(round(amount * height), 1), max(round(amount * width), 1)


@kernel
def _draw(
    steps: np.ndarray,
    outcomes: np.ndarray,
    bounds: np.ndarray,
    settings: np.ndarray,
    images: int,
    height: int,
    width: int,
    seed: int,
) -> np.ndarray:
    slots, picks, merge, bilinear, fill = settings[0], settings[1], settings[2], settings[3], settings[4]
    plan = np.zeros((images, slots, COLUMNS), np.float32)
    state = np.empty(1, np.uint64)
    state[0] = seed
    # The groups of steps are `always`, each sub-policy, and `after`.
    sub_policies = len(bounds) - 3
    last_turn = 1 + picks if sub_policies else 1
    for image in range(images):
        rows, used = plan[image], 0
        for turn in range(last_turn + 1):
            if turn == 0:
                group = 0
            elif turn < last_turn:
                group = 1 + int(_uniform(state) * sub_policies)
            else:
                group = 1 + sub_policies
            for step in range(bounds[group], bounds[group + 1]):
                if _uniform(state) >= steps[step, 0]:
                    continue
                kind = steps[step, 1]
                outcome = outcomes[int(steps[step, 2]) + int(_uniform(state) * steps[step, 3])]
                merged = merge and kind == Kind.WARP.value
                if merged and rows[0, KIND] == kind:
                    _add_warp(rows[0], outcome, height, width, state)
                    rows[0, FILL] = fill
                    continue
                if merged:  # the first warp goes ahead of all else
                    for slot in range(used, 0, -1):
                        for column in range(COLUMNS):
                            rows[slot, column], rows[slot - 1, column] = rows[slot - 1, column], 0
                row = rows[0 if merged else used]
                used += 1
                row[KIND], row[DRAW], row[FILL] = kind, int(_uniform(state) * _DRAWS), fill
                if kind == Kind.WARP.value:
                    row[XX], row[YY], row[BILINEAR] = 1, 1, bilinear
                    if _add_warp(row, outcome, height, width, state):
                        row[FILL] = REFLECT  # or else the fill would bleed into a window at the image's edge
                else:
                    row[AMOUNT], row[FUNCTION] = outcome[0], outcome[1]
                    _set_tone(row, height, width, state)
    return plan
