"""What the user has forbidden, capped and fixed."""

from collections.abc import Iterable

from augsearch.config.schema.search import SpaceSettings
from augsearch.errors import InputError
from augsearch.policy import policy_file
from augsearch.policy.ops import Op, find_op
from augsearch.policy.policy import Policy, Step

# A rule for any function on the right also keeps out the one on the left, which does much the same.
_ALIKE = {
    "ResizedCrop": ("Shift", "Zoom", "Stretch"),
    "ScaleJitter": ("Shift", "Zoom"),
    "EraseGrey": ("Cutout",),
    "EraseNoise": ("Cutout", "Noise"),
    "SolarizeAdd": ("Solarize",),
    "LowResolution": ("Blur",),
    "ChannelGain": ("Brightness", "Color", "Hue"),
    "ChannelOffset": ("Brightness", "Color", "Hue"),
}


class Rules:
    def __init__(self, settings: SpaceSettings) -> None:
        self._settings = settings
        self._excluded = {find_op(name).name for name in settings.exclude}
        ruled = {*self._excluded, *settings.caps, *settings.fixed, *settings.fixed_after}
        self._alike = {name for name, others in _ALIKE.items() if ruled.intersection(others)} - ruled
        self._ceilings = {name: _ceiling(name, cap) for name, cap in settings.caps.items()}
        self.fixed = tuple(_fixed_step("fixed", name, entry) for name, entry in settings.fixed.items())
        self.after = tuple(_fixed_step("fixed_after", name, entry) for name, entry in settings.fixed_after.items())
        # Made for its checks of the fill and the fixed steps.
        whole = Policy(always=(*self.fixed, *self.after), fill=settings.fill or 0)
        if not self._allows(whole):
            raise InputError(
                "space.fixed or space.fixed_after holds a step that space.exclude or space.caps rules out."
            )

    def searchable(self, names: Iterable[str]) -> list[Op]:
        taken = {*self._excluded, *self._alike, *self._settings.fixed, *self._settings.fixed_after}
        return [find_op(name) for name in names if name not in taken]

    def magnitude(self, op: Op, strength: float) -> float | None:
        """A cap shrinks the whole scale of levels, so that none is wasted."""
        return op.magnitude(strength * min(self._ceilings.get(op.name, 1), 1))

    def _allows(self, policy: Policy) -> bool:
        return not any(
            step.function in self._excluded
            or (
                step.function in self._ceilings
                and max(map(step.op.strength, step.magnitudes())) > self._ceilings[step.function] + 1e-6
            )
            for step in policy.steps()
        )

    def permit(self, policy: Policy) -> bool:
        """Whether a policy from outside the space, such as a stock recipe, keeps the user's rules."""
        settings = self._settings
        named = [step for step in policy.steps() if step.function in settings.fixed]
        kept = set(named) == {step for step in self.fixed if step.probability > 0} <= set(policy.always)
        border = settings.fill in (None, policy.fill) and settings.interpolation in (None, policy.interpolation)
        kept &= not any(step.function in self._alike for step in policy.steps())
        return self._allows(policy) and kept and not self.after and (border or not policy.depth)


def _ceiling(name: str, cap: float) -> float:
    op = find_op(name)
    if op.levels is None:
        raise InputError(f"space.caps: {name} has no magnitude to cap. Put it in space.exclude instead.")
    return op.strength(Step(name, 1, cap).magnitudes()[0])


def _fixed_step(key: str, name: str, entry: object) -> Step:
    if not isinstance(entry, dict):
        raise InputError(f"space.{key}.{name} must be like {{probability:0.5,magnitude:[0,10]}}, not {entry}.")
    return Step(**policy_file.fields(Step, {**entry, "function": name}))
