import numpy as np
import pytest
from running import settings_of

from augsearch import Policy, Step
from augsearch.spaces.wide import WideSpace
from augsearch.stages import ablation, extras, simplify
from augsearch.stages.finalists import finalists, gentle, most

NAMES = ("Rotate", "Zoom", "Shear", "Stretch", "Shift", "Cutout", "Noise", "Blur", "Hue", "Color", "Gamma", "Contrast")


class Planted:
    """Children whose reward is the sum of their steps' worth, and noise."""

    def __init__(self, worth, noise, seed=0):
        self.worth, self.noise, self.generator = worth, noise, np.random.default_rng(seed)

    def record(self, policy):
        reward = sum(self.worth.get(step.function, 0) for step in policy.steps())
        reward += self.worth.get(policy.mix, 0) + self.worth.get(len(policy.views), 0)
        return {"reward": reward + self.noise * self.generator.standard_normal()}

    def train(self, children):
        return [self.record(child.entry) for child in children]

    def __call__(self, policies, seeds):
        return {name: [self.record(policy) for _ in range(seeds)] for name, policy in policies.items()}


def of(*names):
    return Policy(always=[Step(name, 0.5, 0.1) for name in names])


@pytest.mark.parametrize("steps", [1, 5, 12])
def test_the_intervals_of_the_steps_worth_hold_their_level(steps):
    worth = dict(zip(NAMES, np.linspace(0.03, -0.01, 12), strict=True))
    covered = []
    for seed in range(300):
        for own in ablation.worth_of_steps(Planted(worth, 0.005, seed), of(*NAMES[:steps])):
            low, high = own.to_dict()["interval"]
            covered.append(low < worth[own.step.function] < high)
    assert len(covered) == 300 * steps
    assert np.mean(covered) == pytest.approx(0.95, abs=0.035)


def test_the_simplest_wins_only_within_the_noise():
    entries = {"long": of("Rotate", "Zoom", "Noise"), "short": of("Rotate", "Zoom"), "shortest": of("Rotate")}
    worth = {"Rotate": 0.1, "Zoom": 0.05, "Noise": 0.0001}
    winners = [simplify.simplest(Planted(worth, 0.005, seed), entries, 4) for seed in range(100)]
    assert winners.count("short") > 65
    assert "shortest" not in winners
    assert simplify.simplest(Planted(worth, 0), entries, 4) == "long"


def test_mixing_is_added_only_if_it_helps_and_then_as_strongly_as_helps():
    mild, strong = extras._MIXES[1]
    for worth, expected in [({mild: -0.01}, None), ({mild: 0.01}, mild), ({mild: 0.01, strong: 0.02}, strong)]:
        assert extras._with_mix(Planted(worth, 0), of("Rotate"), 2).mix == expected


def test_longer_training_and_stand_ins_bring_stronger_and_milder_finalists():
    settings = settings_of("child.epochs=10", "verdict.epochs=40", "search.finalists=2")
    space = WideSpace(settings.space, (3, 32, 32))
    entries = finalists(space, dict(enumerate(space.starts()[7:10])), settings, milder=True)
    shifts = {name: next(s.magnitude for s in own.always if s.function == "Shift") for name, own in entries.items()}
    joined = sorted((name for name in shifts if "joined" in name), key=shifts.get)
    assert joined == ["joined x0.5", "joined", "joined x1.4", "joined x2.0", "joined x2.8"]
    assert len(entries) == most(settings, 2, milder=True)


@pytest.mark.parametrize(
    ("shape", "overrides", "lengths"),
    [
        ((3, 32, 32), [], [1, 2, 3]),
        ((3, 32, 48), [], [1, 2]),
        ((3, 32, 32), ["space.exclude=[HorizontalFlip]"], [1, 2]),
        ((3, 32, 32), ["space.exclude=[HorizontalFlip,VerticalFlip,QuarterTurn]"], []),
    ],
)
def test_gentle_finalists_are_flips_alone_and_keep_the_rules(shape, overrides, lengths):
    space = WideSpace(settings_of(*overrides).space, shape)
    policies = gentle(space).values()
    assert [len(list(policy.steps())) for policy in policies] == lengths
    assert all(space.rules.permit(policy) for policy in policies)
    assert {step.function for own in policies for step in own.steps()} <= {
        "HorizontalFlip",
        "VerticalFlip",
        "QuarterTurn",
    }


def test_a_finalist_without_steps_is_the_recipe_none():
    settings = settings_of()
    space = WideSpace(settings.space, (3, 32, 32))
    assert finalists(space, {0: space.starts()[0]}, settings, milder=False) == {"trial 0": Policy.preset("none")}


def test_the_best_views_are_added_only_if_they_help():
    for worth, expected in [
        ({4: -0.01, 9: -0.1, 7: -0.5}, 0),
        ({4: 0.01, 9: -0.1, 7: -0.5}, 4),
        ({4: 0.01, 7: 0.02}, 7),
    ]:
        assert len(extras._with_views(Planted(worth, 0.001), of("Rotate"), 4, square=True).views) == expected
