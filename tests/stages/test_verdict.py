import numpy as np
import pytest

from augsearch import Policy, Step
from augsearch.child.work import DIVERGED
from augsearch.data.dataset import Split
from augsearch.report import sentence
from augsearch.stages import playoff
from augsearch.stages.statistics import over_seeds_and_images
from augsearch.stages.verdict import judge
from augsearch.tasks import class_metrics
from augsearch.tasks.classification import Classification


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
        low, high = over_seeds_and_images(ours - theirs, weights / weights.sum(), groups).interval()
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


@pytest.mark.parametrize("metric", ["auroc", "f1"])
@pytest.mark.parametrize(("seeds", "shares"), [(5, [0.5, 0.3, 0.2]), (3, [0.9, 0.1])])
def test_the_level_holds_for_metrics_that_are_not_means(metric, seeds, shares):
    generator, called = np.random.default_rng(0), 0
    for _ in range(600):
        labels = generator.choice(len(shares), 300, p=shares)
        shape = len(labels), len(shares)
        logits = 1.5 * np.eye(len(shares))[labels] + generator.standard_normal(shape)
        logits = (
            logits + 0.6 * generator.standard_normal((2, 1, *shape)) + 0.4 * generator.normal(size=(2, seeds, *shape))
        )
        values = (
            class_metrics.auroc_values if metric == "auroc" else lambda x, y: class_metrics.f1_values(x.argmax(1), y)
        )
        ours, theirs = (np.array([values(child, labels) for child in side]) for side in logits)
        low, high = over_seeds_and_images(ours - theirs, class_metrics.image_weights(labels, True)).interval()
        called += low > 0 or high < 0
    print(f"{metric}, {seeds} seeds, classes of {shares}: {called / 600:.1%}")
    assert called / 600 <= 0.065


def test_two_seeds_that_agree_by_chance_never_give_less_than_the_images_alone():
    generator, weights = np.random.default_rng(0), np.full(800, 1 / 800)
    right = generator.random(800) < 0.8
    both = np.array(
        [right, np.where(np.arange(800) < 400, right, np.roll(right[400:], 1)[np.arange(800) % 400])], float
    )
    assert both[0].mean() == both[1].mean()
    binomial = 1.96 * np.sqrt(right.mean() * (1 - right.mean()) / 800)
    assert over_seeds_and_images(both, weights, paired=False).margin >= binomial
    differences = both - (generator.random((1, 800)) < 0.8)
    assert over_seeds_and_images(differences, weights).margin >= 1.96 * differences.mean(0).std() / np.sqrt(800)


def judged(guesses, labels, balanced=False):
    """The verdict on guesses (seeds, images), and its sentence. None is a child that diverged."""
    records = {
        name: [{"error": DIVERGED} if row is None else {"predictions": list(row)} for row in rows]
        for name, rows in guesses.items()
    }
    verdict = judge(
        records, Split(None, labels, []), Classification(["common", "rare"], None, balanced=balanced), None, "crop"
    )
    summary = {"policy_source": "search", "winner": "trial 1", "data": {"test": len(labels), "shape": [1, 8, 8]}}
    return verdict, sentence.of(summary | {"verdict": verdict | {"child": "convnet", "epochs": 3}})


def guessing(labels, *accuracies, seeds=5):
    generator = np.random.default_rng(0)
    rows = [np.where(generator.random((seeds, len(labels))) < share, labels, 1 - labels) for share in accuracies]
    return dict(zip(("policy", "crop"), map(list, rows), strict=True))


def test_ignoring_a_rare_class_is_judged_worse():
    labels = np.repeat([0, 1], [180, 20])
    careful = np.tile(labels, (3, 1))
    careful[:, :25] = 1
    verdict, words = judged({"policy": np.zeros((3, 200), int), "crop": careful}, labels, balanced=True)
    assert (verdict["outcome"], verdict["metric"]) == ("worse", "balanced_accuracy")
    assert verdict["per_class"]["rare"]["difference"] == -1
    assert verdict["test_too_small"]
    assert "is worse than" in words


def test_a_wide_interval_is_inconclusive_and_what_it_asks_for_settles_it():
    labels = np.arange(250) % 2
    verdict, words = judged(guessing(labels, 0.8, 0.8), labels)
    assert (verdict["outcome"], verdict["inconclusive"]) == ("no_difference", True)
    assert words.startswith("Inconclusive") and "would settle it" in words and "not measurably" not in words
    labels = np.arange(verdict["needed"]["test_images"]) % 2
    verdict, words = judged(guessing(labels, 0.8, 0.8, seeds=verdict["needed"]["seeds"]), labels)
    assert not verdict["inconclusive"]
    assert "not measurably different" in words


@pytest.mark.parametrize("accuracies", [(0.5, 0.5), (0.54, 0.5)])
def test_children_that_barely_learned_settle_nothing(accuracies):
    labels = np.arange(8000) % 2
    verdict, words = judged(guessing(labels, *accuracies), labels)
    assert verdict["inconclusive"]
    assert words.startswith("Inconclusive") and "barely learned" in words and "child.epochs" in words


def test_a_small_test_set_does_not_make_good_children_look_unlearned():
    labels = np.arange(10) % 2
    verdict, words = judged(guessing(labels, 0.75, 0.75), labels)
    assert verdict["inconclusive"]
    assert "barely" not in words


def test_the_sentence_says_whose_children_diverged():
    labels = np.arange(500) % 2
    guesses = guessing(labels, 0.9, 0.9)
    guesses["crop"][:2] = None, None
    verdict, words = judged(guesses, labels)
    assert verdict["diverged"] == {"crop": 2}
    assert "2 of the 5 children of crop diverged" in words


def test_the_playoff_spends_its_seeds_on_leaders_and_failures_never_win():
    truth = {f"trial {n}": 0.5 + n / 100 for n in range(6)} | {f"recipe {n}": 0.4 + n / 100 for n in range(10)}
    trained = set()

    def retrain(policies, seeds):
        trained.update((name, seed) for name in policies for seed in range(seeds))
        records = {name: [{"reward": truth[name], "val_accuracy": 0.9}] * seeds for name in policies}
        return records | ({"trial 5": [{"error": DIVERGED}]} if seeds > 2 and "trial 5" in policies else {})

    fields = [{n: Policy(always=[Step("Invert")]) for n in truth if n.startswith(k)} for k in ("trial", "recipe")]
    table = playoff.play(retrain, fields, 6)
    assert [(entry.name, entry.seeds) for entry in table[:3]] == [(n, 6) for n in ("trial 4", "trial 3", "recipe 9")]
    assert table[-1].name == "trial 5"
    assert len(trained) == sum(playoff.children([6, 10], 6))
