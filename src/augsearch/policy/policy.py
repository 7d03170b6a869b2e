"""Policies as plain, checked data."""

from __future__ import annotations

import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from augsearch.errors import InputError, unknown
from augsearch.files import write_text
from augsearch.policy import policy_file
from augsearch.policy.extras import MAX_VIEWS, Mix, View, Views, views_in_words
from augsearch.policy.recipes import recipe
from augsearch.policy.scale import Scale
from augsearch.policy.step import Step

MAX_STEPS = 10_000
MAX_STEPS_PER_IMAGE = 256
INTERPOLATIONS = ("nearest", "bilinear")


def _numbered(options: list[list[str]]) -> Iterator[str]:
    """Sub-policies in words. What neighbours share, as those of a joined policy do, is said once."""
    start = 0
    while start < len(options):
        stop = start + 1
        while stop < len(options) and options[stop] == options[start]:
            stop += 1
        if stop > start + 1:
            yield f"  {start + 1} to {stop}. {'; '.join(options[start]) or 'nothing'}"
            start = stop
            continue
        pairs = zip(options[start], options[stop] if stop < len(options) else (), strict=False)
        shared = [step for step, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
        if len(shared) < 2:
            shared = []
        while shared and stop < len(options) and options[stop][: len(shared)] == shared:
            stop += 1
        if shared:
            yield f"  {start + 1} to {stop}. {'; '.join(shared)}; and then:"
        for number in range(start, stop):
            yield f"{' ' * (6 if shared else 2)}{number + 1}. {'; '.join(options[number][len(shared) :]) or 'nothing'}"
        start = stop


@dataclass(frozen=True)
class Policy:
    """Every image gets the `always` steps, then `picks` sub-policies, each drawn at random, then the `after` steps."""

    sub_policies: tuple[tuple[Step, ...], ...] = ()
    always: tuple[Step, ...] = ()
    picks: int = 1
    interpolation: str = "nearest"
    fill: int | str = 0  # beyond the border: a grey level, or "reflect"
    merge_warps: bool = False  # all the warps that an image draws go first, as one resampling
    scale: Scale | None = None
    after: tuple[Step, ...] = ()
    mix: Mix | None = None  # for PolicyMix
    views: Views = ()  # for PolicyViews

    def __post_init__(self) -> None:
        object.__setattr__(self, "sub_policies", tuple(map(tuple, self.sub_policies)))
        object.__setattr__(self, "always", tuple(self.always))
        object.__setattr__(self, "after", tuple(self.after))
        object.__setattr__(self, "views", tuple(self.views))
        if len(self.views) >= MAX_VIEWS:
            raise InputError(f"A policy may hold {MAX_VIEWS} views.")
        if self.interpolation not in INTERPOLATIONS:
            raise unknown("interpolation", self.interpolation, INTERPOLATIONS)
        if self.fill != "reflect" and not (type(self.fill) is int and 0 <= self.fill <= 255):
            raise InputError(f"fill must be 'reflect' or a grey level from 0 to 255, not {self.fill!r}.")
        if type(self.picks) is not int or not 1 <= self.picks <= MAX_STEPS_PER_IMAGE:
            raise InputError(f"picks must be a whole number from 1 to {MAX_STEPS_PER_IMAGE}.")
        if type(self.merge_warps) is not bool:
            raise InputError(f"merge_warps must be true or false, not {self.merge_warps!r}.")
        if sum(1 for _ in self.steps()) > MAX_STEPS or self.depth > MAX_STEPS_PER_IMAGE:
            raise InputError(f"A policy may hold {MAX_STEPS} steps, {MAX_STEPS_PER_IMAGE} for any one image.")

    @property
    def depth(self) -> int:
        """The most steps that one image can get."""
        return len(self.always) + self.picks * max(map(len, self.sub_policies), default=0) + len(self.after)

    @property
    def plain(self) -> Policy:
        """All that PolicyTransform uses: no mixing and no views."""
        return dataclasses.replace(self, mix=None, views=())

    def steps(self) -> Iterator[Step]:
        yield from self.always
        for sub_policy in self.sub_policies:
            yield from sub_policy
        yield from self.after

    @classmethod
    def from_list(cls, sub_policies: Iterable[Iterable[tuple[str, float, int | None]]]) -> Policy:
        """From the paper's notation: sub-policies of (function, probability, level 0-9)."""
        return cls(tuple(tuple(map(Step.from_paper, sub_policy)) for sub_policy in sub_policies))

    @classmethod
    def preset(cls, name: str, size: tuple[int, int] = (32, 32)) -> Policy:
        """A stock recipe. `size` (height, width) matters to those that count in pixels, as TrivialAugment does."""
        return cls(**recipe(name, size)._asdict())

    @classmethod
    def join(cls, policies: Sequence[Policy]) -> Policy:
        """Each image gets one of these one-pick policies. Border and interpolation are the first's."""
        first = policies[0]
        # A stage that all share stays a stage. Otherwise it moves into each policy's own sub-policies.
        always = first.always if all(policy.always == first.always for policy in policies) else ()
        after = first.after if all(policy.after == first.after for policy in policies) else ()
        sub_policies: list[tuple[Step, ...]] = []
        for policy in policies:
            start = () if always else policy.always
            end = () if after else policy.after
            sub_policies += [start + sub_policy + end for sub_policy in policy.sub_policies or ((),)]
        return dataclasses.replace(first, sub_policies=tuple(sub_policies), always=always, after=after)

    def to_dict(self) -> dict[str, Any]:
        def entries(steps: tuple[Step, ...]) -> list[dict[str, Any]]:
            return [
                {key: list(v) if isinstance(v, tuple) else v for key, v in vars(s).items() if v is not None}
                for s in steps
            ]

        document = {
            "format": policy_file.FORMAT,
            **vars(self),
            "sub_policies": [entries(sub_policy) for sub_policy in self.sub_policies],
            "always": entries(self.always),
            "scale": self.scale and dataclasses.asdict(self.scale),
            "after": entries(self.after),
            "mix": self.mix and dataclasses.asdict(self.mix),
            "views": [dataclasses.asdict(view) for view in self.views],
        }
        # Stored runs know a policy by a hash of this document, so the optional keys are left out when empty.
        return {key: value for key, value in document.items() if value or key not in ("after", "mix", "views")}

    @classmethod
    def from_dict(cls, document: Any) -> Policy:
        def steps(entries: Any) -> tuple[Step, ...]:
            return tuple(Step(**policy_file.fields(Step, entry)) for entry in policy_file.listed(entries))

        given = policy_file.fields(cls, policy_file.contents(document))
        given["always"] = steps(given.get("always", []))
        given["after"] = steps(given.get("after", []))
        given["sub_policies"] = tuple(map(steps, policy_file.listed(given.get("sub_policies", []))))
        if given.get("scale") is not None:
            given["scale"] = Scale(**policy_file.fields(Scale, given["scale"]))
        if given.get("mix") is not None:
            given["mix"] = Mix(**policy_file.fields(Mix, given["mix"]))
        views = policy_file.listed(given.get("views", []))
        given["views"] = tuple(View(**policy_file.fields(View, entry)) for entry in views)
        return cls(**given)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Policy:
        try:
            return cls.from_dict(policy_file.read(Path(path)))
        except InputError as error:
            raise InputError(f"Cannot load the policy {path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(Path(path), policy_file.layout(self.to_dict()))

    def __str__(self) -> str:
        lines = [self._steps_in_words()]
        if self.mix:
            lines.append(f"With PolicyMix: {self.mix}.")
        if self.views:
            lines.append(f"With PolicyViews: {views_in_words(self.views)}.")
        return "\n".join(lines)

    def _steps_in_words(self) -> str:
        always = [str(step) for step in self.always if not step.idle]
        options = [[str(step) for step in sub_policy if not step.idle] for sub_policy in self.sub_policies]
        lines = ["Every image:", *(f"  - {step}" for step in always)] if always else []
        if any(options):
            count = "one" if self.picks == 1 else self.picks
            lines += [f"{'Then' if lines else 'Every image:'} {count} of these, at random:", *_numbered(options)]
        after = [f"  - {step}" for step in self.after if not step.idle]
        if after:
            lines += ["Then:" if lines else "Every image:", *after]
        if not lines:
            return "No augmentation."
        border = "a reflected border" if self.fill == "reflect" else f"a border of grey level {self.fill}"
        merged = "merged into one, " if self.merge_warps else ""
        return "\n".join([*lines, f"Warps are {merged}{self.interpolation}, with {border}."])
