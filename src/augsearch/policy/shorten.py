"""Searched policies as one short list of steps, which give an image the same functions as often and as strongly."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence

from augsearch.policy.policy import Policy, Step

MOST_STEPS = 12
_RAREST = 0.05  # a step that reaches fewer images is dropped


def _top(step: Step) -> float:
    """The strength of its strongest magnitude, from 0 to 1."""
    if step.op.levels is None:
        return 1.0
    return max(map(step.op.strength, step.magnitudes()))


def dose(step: Step) -> float:
    return step.probability * _top(step)


def _acts(step: Step) -> bool:
    """A user's function may do something even at its weakest."""
    return bool(dose(step) or (step.op.function and step.probability))


def _rounded(step: Step, magnitude: float) -> float:
    """To what the policy's words show, but never past the strongest that was tried, which may be the user's cap."""
    op = step.op
    if op.whole:
        return round(magnitude)
    rounded = float(f"{magnitude:.2g}")
    return rounded if 0 <= op.strength(rounded) <= _top(step) else magnitude


def _merged(uses: Sequence[tuple[Step, float]]) -> Step:
    """One step for those of one function, each with the share of images that it is offered."""
    reached = [step.probability * share for step, share in uses]
    strongest = max((step for step, _ in uses), key=_top)
    op, probability = strongest.op, round(min(sum(reached), 1), 2)
    if op.levels is None:
        return Step(op.name, probability)
    strength = sum(_top(step) * own for (step, _), own in zip(uses, reached, strict=True)) / sum(reached)
    top = _rounded(strongest, op.magnitude(strength) or 0)
    is_range = isinstance(strongest.magnitude, tuple)
    return Step(op.name, probability, (op.levels[0], top) if is_range else top)


def shortened(policies: Sequence[Policy], kept: Collection[Step], after: Sequence[Step]) -> Policy:
    """The mean of one-pick policies, with one step for each function and at most MOST_STEPS in all.

    The user's fixed steps stay as they are: `kept` ahead of the rest, and `after` behind them.
    """
    uses: dict[str, list[tuple[Step, float]]] = defaultdict(list)
    for policy in policies:
        offered = [(step, 1.0) for step in policy.always]
        offered += [(step, 1 / len(policy.sub_policies)) for steps in policy.sub_policies for step in steps]
        for step, share in offered:
            if _acts(step) and step not in kept and step not in after:
                uses[step.function].append((step, share / len(policies)))
    steps = [step for step in map(_merged, uses.values()) if step.probability >= _RAREST and _acts(step)]
    strongest = sorted(steps, key=dose, reverse=True)[: max(MOST_STEPS - len(kept) - len(after), 1)]
    steps = sorted((step for step in steps if step in strongest), key=lambda step: not step.op.moves_pixels)
    if not (steps or kept or after):
        return Policy()  # which shares its children with the recipe `none`
    return dataclasses.replace(policies[0], sub_policies=(), always=(*kept, *steps), after=tuple(after))
