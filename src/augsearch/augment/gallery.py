"""A picture of what a policy does."""

from collections.abc import Callable

import numpy as np
import torch

from augsearch.augment.batch import run_plan
from augsearch.augment.plan import Program
from augsearch.policy.policy import Policy
from augsearch.seeding import seeded

DRAWS = 7
_GAP = 2


def gallery(policy: Policy, images: np.ndarray, draw: Callable[..., np.ndarray] | None = None) -> np.ndarray:
    """An RGB picture (H, W, 3) with a row for each image: the original, then DRAWS draws.

    `draw` adds targets to the RGB cells, given those and their plan.
    """
    count, channels, height, width = images.shape
    program, cells = Program(policy), np.repeat(images, 1 + DRAWS, axis=0)
    plan = program.draw(len(cells), height, width, seed=0)
    plan[:: 1 + DRAWS] = 0
    with seeded(0):  # for the user's own functions
        run_plan(torch.from_numpy(cells), plan, program.functions)
    cells = cells[:, :3] if channels >= 3 else cells[:, [0, 0, 0]]
    cells = draw(cells, plan) if draw else cells
    cells = np.pad(cells, ((0, 0), (0, 0), (0, _GAP), (0, _GAP)), constant_values=255)
    rows = cells.reshape(count, 1 + DRAWS, *cells.shape[1:]).transpose(0, 3, 1, 4, 2)
    return rows.reshape(count * (height + _GAP), -1, 3)[:-_GAP, :-_GAP]
