import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import settings_of

from augsearch import InputError, Policy, Step
from augsearch.controllers.simple import RandomSearch
from augsearch.policy.ops import OPS, PAPER_FUNCTIONS, custom_ops
from augsearch.policy.recipes import FIXED_RECIPES
from augsearch.spaces.space import Space
from augsearch.spaces.wide import WideSpace

SEARCHED = set(OPS) - {"ScaleJitter", "EraseGrey", "SolarizeAdd"} - custom_ops().keys()
RGB = (3, 32, 32)


def space_settings(**changes):
    return dataclasses.replace(settings_of().space, **changes)


def drawn(space, count=150, seed=0):
    choices = RandomSearch(space, settings_of().controller, seed).ask(count)
    assert np.isfinite(space.features(choices)).all()
    return [space.policy(one) for one in [*choices, space.stronger(choices[-1], 2)]]


def functions(policies):
    return {step.function for policy in policies for step in policy.steps()}


def test_the_papers_space_is_exactly_the_papers():
    policies = drawn(Space(space_settings(), (1, 28, 28)))
    assert functions(policies) == set(PAPER_FUNCTIONS)
    allowed = {
        next(Policy.from_list([[(n, p / 10, m)]]).steps())
        for n in PAPER_FUNCTIONS
        for p in range(11)
        for m in range(10)
    }
    for policy in policies:
        assert policy == Policy(policy.sub_policies)
        assert list(map(len, policy.sub_policies)) == [2] * 5
        assert set(policy.steps()) <= allowed


def test_the_wide_space_has_everything_that_does_something():
    policies = drawn(WideSpace(space_settings(), RGB))
    assert functions(policies) == SEARCHED
    assert len({(policy.fill, policy.interpolation) for policy in policies}) == 6
    assert SEARCHED - functions(drawn(WideSpace(space_settings(), (1, 20, 30)))) == {"Color", "Hue", "QuarterTurn"}


def test_a_rule_also_keeps_out_the_functions_that_do_the_same():
    rules = {"exclude": ["Hue", "Blur", "Cutout"], "caps": {"Zoom": 0.1, "ChannelOffset": 0.02}}
    missing = SEARCHED - functions(drawn(WideSpace(space_settings(**rules), RGB)))
    assert missing == {"Hue", "Blur", "Cutout", "ChannelGain", "LowResolution", "EraseNoise", "ResizedCrop"}


@given(st.integers(0, 1000), st.integers(1, 5), st.booleans())
def test_a_shortened_policy_is_short_and_keeps_the_rules(seed, count, continuous):
    rules = {"caps": {"Rotate": 9.37, "Posterize": 6}, "fixed": {"HorizontalFlip": {"probability": 0.5}}}
    rules |= {"fixed_after": {"Cutout": {"magnitude": 0.25}}, "continuous": continuous}
    space = WideSpace(space_settings(**rules), RGB)
    policies = drawn(space, 24, seed)[-count:]
    short = space.shortened(policies)
    names = [step.function for step in short.steps()]
    assert len(set(names)) == len(names) <= 12
    assert set(names) <= functions(policies)
    assert not short.sub_policies
    assert not any(step.idle or step == Step("Solarize", step.probability, 1) for step in short.steps())
    assert (short.always[0], short.after) == (Step("HorizontalFlip", 0.5), (Step("Cutout", 1, 0.25),))
    assert all(max(s.magnitudes()) <= 9.37 for s in short.steps() if s.function == "Rotate")
    assert all(min(s.magnitudes()) >= 6 for s in short.steps() if s.function == "Posterize")


def test_shortening_merges_repeats_and_keeps_each_functions_reach():
    options = [[Step("AutoContrast", 0.4), Step("Rotate", 1, (0, 30))], [Step("AutoContrast", 0.2)], [], []]
    options[2] += [Step("Solarize", 1, 1), Step("Blur", 0, 0.01), Step("Noise", 0.1, 0.1)]
    policy = Policy(options, [Step("Rotate", 0.25, (0, 10))])
    space = WideSpace(space_settings(), RGB)
    assert space.shortened([policy]).always == (Step("Rotate", 0.5, (0, 20)), Step("AutoContrast", 0.15))
    assert space.shortened([policy, Policy()]).always[0] == Step("Rotate", 0.25, (0, 20))


@pytest.mark.parametrize("kind", [Space, WideSpace])
def test_a_continuous_space_leaves_the_grid(kind):
    steps = [s for p in drawn(kind(space_settings(continuous=True), RGB))[20:] for sub in p.sub_policies for s in sub]
    assert len({step.probability for step in steps}) > 0.8 * len(steps)
    rotations = [step.magnitude for step in steps if step.function == "Rotate"]
    assert len(set(rotations)) > 0.9 * len(rotations)


@given(st.sampled_from([Space, WideSpace]), st.lists(st.integers(2, 12), min_size=4, max_size=4), st.booleans())
def test_the_users_rules_hold_for_every_policy(kind, numbers, continuous):
    settings = space_settings(sub_policies=numbers[0], operations=min(numbers[1], 3), continuous=continuous, fill=7)
    settings = dataclasses.replace(settings, probability_bins=numbers[2], magnitude_bins=numbers[3])
    rules = {"exclude": ["Invert", "VerticalFlip"], "caps": {"Rotate": 9, "Posterize": 6}}
    settings = dataclasses.replace(settings, fixed={"HorizontalFlip": {"probability": 0.5}}, **rules)
    space = kind(settings, RGB)
    for policy in drawn(space, 30):
        assert (len(policy.sub_policies), policy.fill) == (numbers[0], 7)
        assert [s for s in policy.steps() if "Flip" in s.function] == [Step("HorizontalFlip", 0.5)]
        assert "Invert" not in functions([policy])
        assert all(max(s.magnitudes()) <= 9 for s in policy.steps() if s.function == "Rotate")
        assert all(min(s.magnitudes()) >= 6 for s in policy.steps() if s.function == "Posterize")


@pytest.mark.parametrize(
    ("rules", "left"),
    [
        ({"exclude": ["HorizontalFlip", "Solarize"]}, {"none", "crop"}),
        ({"caps": {"Rotate": 6, "Shift": 0.1}}, {"none", "randaugment_light"}),
        ({"fixed": {"QuarterTurn": {"probability": 0.75}}}, {"dihedral_crop"}),
    ],
)
def test_recipes_that_break_the_rules_are_not_permitted(rules, left):
    space = WideSpace(space_settings(**rules), RGB)
    assert {name for name in FIXED_RECIPES if space.rules.permit(Policy.preset(name))} == left


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"exclude": ["Solarise"]}, "Did you mean 'Solarize'"),
        ({"exclude": list(PAPER_FUNCTIONS)}, "no function"),
        ({"caps": {"Invert": 1}}, "no magnitude"),
        ({"fixed": {"Rotate": 3}}, "must be like"),
        ({"fill": "mirror"}, "reflect"),
    ],
)
def test_bad_rules_are_named(rules, cause):
    with pytest.raises(InputError, match=cause):
        Space(space_settings(**rules), RGB)
