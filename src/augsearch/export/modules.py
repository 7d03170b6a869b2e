"""Python modules for torchvision and Kornia. They hold numbers and our own source, and no text of the user's."""

import inspect
from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from augsearch.augment import boxes, conventions, pil_modes
from augsearch.augment.plan import WAVES
from augsearch.policy import meanings
from augsearch.policy.policy import Policy
from augsearch.policy.primitives import DEVIATION, MEAN_LEVEL, Tone, Warp
from augsearch.policy.step import RANGE_STEPS, Step


def _with_helpers(functions: list[Callable[..., Any]]) -> list[Callable[..., Any]]:
    called = [getattr(meanings, name, None) for function in functions for name in function.__code__.co_names]
    return list(dict.fromkeys([*filter(inspect.isfunction, called), *functions]))


def _written(step: Step) -> str:
    parts = [step.op.meaning.__name__, f"probability={step.probability!r}"]
    if step.magnitude is not None:
        parts.append(f"magnitude={step.magnitude!r}")
    if step.op.signs != (1,):
        parts.append(f"signs={step.op.signs!r}")
    return f"Step({', '.join(parts)})"


def source(policy: Policy, target: str, mask_fill: int) -> str:
    environment = Environment(
        loader=PackageLoader("augsearch.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"written": _written, "source": inspect.getsource, "repr": repr}
    functions = list(dict.fromkeys(step.op.meaning for step in policy.steps()))
    outcomes = [function(1) for function in functions]
    tones = [outcome for outcome in outcomes if isinstance(outcome, Tone)]
    warps = [outcome for outcome in outcomes if isinstance(outcome, Warp)]
    return environment.get_template(f"{target}.py.jinja").render(
        policy=policy,
        mask_fill=mask_fill,
        functions=_with_helpers(functions),
        kinds=sorted({tone.kind.name for tone in tones}),
        has_windows=any(warp.crop or warp.rescale for warp in warps),
        boxes=boxes,
        mean_level=MEAN_LEVEL,
        deviation=DEVIATION,
        primitives=(Tone, Warp),
        range_steps=RANGE_STEPS,
        waves=WAVES,
        fits_0_to_1=conventions.fits_0_to_1,
        swapped=conventions.swapped,
        colour_channels=conventions.COLOUR_CHANNELS,
        bands=conventions.BANDS,
        pil_functions=[conventions.pil_white, *filter(inspect.isfunction, vars(pil_modes).values())],
    )
