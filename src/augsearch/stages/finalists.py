"""The searched policies that go to the play-off."""

from collections.abc import Mapping

import numpy as np

from augsearch.config.schema.run import Settings
from augsearch.policy.policy import MAX_STEPS, Policy
from augsearch.spaces.space import Space

_MILDER = 0.5  # of the magnitudes, since a stand-in may want more than the real child
_LONGER = 1.25  # a final training that is this much longer than the search's may want stronger policies
_POWERS = (0.25, 0.5, 0.75)  # of how much longer it is, as factors on the magnitudes


def _factors(settings: Settings, milder: bool) -> list[float]:
    longer = (settings.verdict.epochs or 0) / (settings.child.epochs or 1)
    stronger = [round(min(longer, 9) ** power, 1) for power in _POWERS] if longer > _LONGER else []
    return [_MILDER] * milder + stronger


def most(settings: Settings, count: int, milder: bool) -> int:
    """How many policies `count` finalists can bring."""
    if settings.search.winner == "joined" or not count:
        return min(count, 1)
    return count + (count > 1) + len(_factors(settings, milder))


def _best_distinct(space: Space, ranked: Mapping[int, np.ndarray], count: int) -> list[int]:
    ids: dict[Policy, int] = {}
    for id, choices in ranked.items():
        if len(ids) < count:
            ids.setdefault(space.policy(choices), id)
    return list(ids.values())


def gentle(space: Space) -> dict[str, Policy]:
    """They skip the search, whose few or cheapened trials would pass over their small gains."""
    policies = [space.shortened([space.policy(choices)]) for choices in space.gentle()]
    return {f"gentle {number}": policy for number, policy in enumerate(policies, 1) if policy.depth}


def finalists(
    space: Space, ranked: Mapping[int, np.ndarray], settings: Settings, milder: bool, with_gentle: bool = False
) -> dict[str, Policy]:
    """The best trials, their join, and that join at other strengths. `ranked` holds each trial's choices."""
    search = settings.search
    ids = _best_distinct(space, ranked, search.finalists)
    if not ids:  # the play-off is off
        best = next(iter(ranked))
        return {f"trial {best}": space.policy(ranked[best])}
    if search.winner == "joined":
        return {"joined": Policy.join([space.policy(ranked[id]) for id in ids])}

    def combined(members: list[int], factor: float = 1) -> Policy:
        policies = [space.policy(space.stronger(ranked[id], factor)) for id in members]
        if search.simplify and space.shortens:
            return space.shortened(policies)
        return Policy.join(policies) if len(policies) > 1 else policies[0]

    entries = {f"trial {id}": combined([id]) for id in ids}
    steps = sum(len(policy.sub_policies) * policy.depth for policy in entries.values())
    name, members = ("joined", ids) if len(ids) > 1 and steps <= MAX_STEPS else (f"trial {ids[0]}", ids[:1])
    for factor in (1, *_factors(settings, milder)):
        entries[name if factor == 1 else f"{name} x{factor}"] = combined(members, factor)
    entries |= gentle(space) if with_gentle else {}
    first_names = {policy: name for name, policy in reversed(entries.items())}
    return {name: policy for name, policy in entries.items() if first_names[policy] == name}
