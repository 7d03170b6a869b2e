import numpy as np
import pytest

from augsearch import Policy, Step
from augsearch.data.dataset import Split
from augsearch.report.console import sentence
from augsearch.stages import playoff
from augsearch.stages.statistics import interval
from augsearch.stages.verdict import judge


def simulate(generator, seeds, images, seed_noise, quirks, gain=0.0, groups=None):
    """Right answers of two policies. Each has images that suit it, and seeds that are lucky."""
    ease = 1 + 1.5 * generator.standard_normal(images)
    suits = quirks * generator.standard_normal((2, 1, images))[..., np.arange(images) if groups is None else groups]
    luck = seed_noise * generator.standard_normal((2, seeds, 1))
    margins = ease + suits + luck + 0.6 * generator.standard_normal((2, seeds, images))
    margins[0] += gain
    return (margins > 0).astype(float)


def share_called_different(seeds, images, seed_noise, quirks, gain=0.0, rare=0, grouped=False):
    generator, weights = np.random.default_rng(0), np.ones(images)
    weights[:rare] = (images - rare) / max(rare, 1)
    groups, called = np.arange(images) // 20 if grouped else None, 0
    for _ in range(1500):
        ours, theirs = simulate(generator, seeds, images, seed_noise, quirks, gain, groups)
        low, high = interval(ours - theirs, weights / weights.sum(), groups)
        called += low > 0 or high < 0
    return called / 1500


@pytest.mark.parametrize(
    "world",
    [
        {"seeds": 5, "images": 2000, "seed_noise": 0.03, "quirks": 0.3},
        {"seeds": 5, "images": 1000, "seed_noise": 0.3, "quirks": 0},  # seeds dominate
        {"seeds": 20, "images": 300, "seed_noise": 0, "quirks": 1},  # images dominate
        {"seeds": 2, "images": 1000, "seed_noise": 0.05, "quirks": 0.3},
        {"seeds": 3, "images": 1000, "seed_noise": 0.1, "quirks": 0.3},
        {"seeds": 5, "images": 24, "seed_noise": 0.1, "quirks": 1},
        {"seeds": 5, "images": 400, "seed_noise": 0.05, "quirks": 1, "rare": 8},
        {"seeds": 5, "images": 400, "seed_noise": 0.05, "quirks": 1, "grouped": True},
    ],
    ids=str,
)
def test_equal_policies_are_called_different_about_one_time_in_twenty_at_most(world):
    share = share_called_different(**world)
    print(f"{world}: {share:.1%}")
    assert share <= 0.06  # 5% and the simulation's own error


def test_a_real_gain_is_found():
    assert share_called_different(5, 1000, 0.03, 0.3, gain=0.25) > 0.9


def test_ignoring_a_rare_class_is_judged_worse():
    labels = np.repeat([0, 1], [180, 20])
    careful = np.tile(labels, (3, 1))
    careful[:, :25] = 1
    guesses = {"policy": np.zeros((3, 200), int), "crop": careful}
    verdict = judge(guesses, Split(None, labels, []), ["common", "rare"], True, "crop")
    assert (verdict["outcome"], verdict["metric"]) == ("worse", "balanced_accuracy")
    assert verdict["per_class"]["rare"]["difference"] == -1
    assert verdict["test_too_small"]
    assert "is worse than" in sentence({"verdict": verdict, "policy_source": "search"}, {"test": 200})


def test_the_playoff_spends_its_seeds_on_leaders_and_failures_never_win():
    truth = {f"trial {n}": 0.5 + n / 100 for n in range(6)} | {f"recipe {n}": 0.4 + n / 100 for n in range(10)}
    trained = set()

    def retrain(policies, seeds):
        trained.update((name, seed) for name in policies for seed in range(seeds))
        records = {name: [{"reward": truth[name], "val_accuracy": 0.9}] * seeds for name in policies}
        return records | ({"trial 5": [{"error": "diverged"}]} if seeds > 2 and "trial 5" in policies else {})

    fields = [{n: Policy(always=[Step("Invert")]) for n in truth if n.startswith(k)} for k in ("trial", "recipe")]
    table = playoff.play(retrain, fields, 6)
    assert [(entry.name, entry.seeds) for entry in table[:4]] == [
        (n, 6) for n in ("trial 4", "trial 3", "trial 2", "recipe 9")
    ]
    assert table[-1].name == "trial 5"
    assert len(trained) == playoff.children(6, 10, 6)
