"""The metrics of masks, labels and numbers: their values, and the level of their intervals."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from augsearch.data.dataset import IGNORED
from augsearch.data.items import ItemForm
from augsearch.stages.statistics import over_seeds_and_images
from augsearch.tasks.multilabel import MultiLabel, precision_values
from augsearch.tasks.regression import Regression
from augsearch.tasks.segmentation import Segmentation


def segmentation(classes):
    return Segmentation(list("abcdef")[:classes], ItemForm(), list(range(classes)), np.ones(classes), 64, None)


def score(task, kept, labels):
    return task.values({"kept": kept}, labels) @ task.weights(labels)


@given(st.integers(2, 5), st.integers(0, 99))
def test_iou_and_dice_are_scikit_learns_over_all_scored_pixels(classes, seed):
    generator, task = np.random.default_rng(seed), segmentation(classes + 1)  # one class is in no mask
    masks = generator.choice([*range(classes), IGNORED], (4, 6, 7)).astype(np.uint8)
    logits = torch.tensor(generator.standard_normal((4, classes + 1, 8, 8)))  # padded, as a net of the user's gets them
    kept, scored = task.kept(logits, masks), masks != IGNORED
    pixels = {"y_true": masks[scored], "y_pred": logits.argmax(1)[:, :6, :7].numpy()[scored], "labels": range(classes)}
    assert score(task, kept, masks) == pytest.approx(metrics.jaccard_score(**pixels, average="macro"))
    assert task.beside(kept, masks) == pytest.approx(metrics.f1_score(**pixels, average="macro"))


@given(st.integers(0, 99), st.booleans())
def test_the_values_of_average_precision_are_the_jackknifes(seed, ties):
    generator = np.random.default_rng(seed)
    present = np.append([True, True], generator.random(14) < 0.3)
    scores = (present + generator.standard_normal(16)).round(0 if ties else 9)
    left_out = np.array(
        [metrics.average_precision_score(np.delete(present, i), np.delete(scores, i)) for i in range(16)]
    )
    expected = metrics.average_precision_score(present, scores) + 15 * (left_out.mean() - left_out)
    assert precision_values(scores, present) == pytest.approx(expected)


def test_a_columns_unit_changes_neither_the_reward_nor_the_ratio_of_errors():
    generator = np.random.default_rng(0)
    numbers, errors = (
        generator.standard_normal((50, 2)),
        generator.standard_normal((2, 50, 2)) * [[[1, 0.1]], [[0.5, 1]]],
    )
    found = []
    for unit in ([1, 1], [1e-6, 1e4]):
        labels = numbers * unit
        task = Regression(["a", "b"], ItemForm(), labels.mean(0), labels.std(0))
        first, second = (task.validated(labels + own * unit, labels) for own in errors)
        assert score(task, labels + errors[0] * unit, labels) == pytest.approx(first["val_score"])
        found.append([first["reward"], first["val_score"] / second["val_score"]])
    assert found[0] == pytest.approx(found[1])


def effects(generator, seeds, shape):
    """For two equal policies: images that suit each, lucky seeds, and noise."""
    suits, luck = generator.normal(0, 0.4, (2, 1, *shape)), generator.normal(0, 0.1, (2, seeds, 1, 1))
    return suits + luck + generator.normal(0, 0.3, (2, seeds, *shape))


def masks_world(generator, seeds, images):
    true = (generator.lognormal([8, 6, 4], 0.7, (images, 3)) * (generator.random((images, 3)) < [1, 0.9, 0.4])).round()
    quality = 1 / (1 + np.exp(-generator.normal(1, 1, true.shape) - effects(generator, seeds, true.shape)))
    hits = (true * quality).round()
    said = hits + np.roll(true - hits, 1, -1) // 10
    return segmentation(3), np.stack([hits, said, np.broadcast_to(true, hits.shape)], axis=3), np.zeros(images)


def labels_world(generator, seeds, images):
    labels = generator.random((images, 2)) < [0.4, 0.06]
    scores = 1.5 * labels + generator.standard_normal(labels.shape) + effects(generator, seeds, labels.shape)
    return MultiLabel(["common", "rare"], ItemForm()), scores, labels


def numbers_world(generator, seeds, images):
    labels = generator.standard_normal((images, 1))
    guesses = labels + generator.standard_t(4, labels.shape) * np.exp(effects(generator, seeds, labels.shape))
    return Regression(["size"], ItemForm(), np.zeros(1), np.ones(1)), guesses, labels


@pytest.mark.parametrize(
    ("world", "seeds", "images", "pairs"),
    [
        *((masks_world, seeds, images, 600) for seeds, images in ((5, 6), (3, 30), (5, 200))),
        (labels_world, 3, 150, 200),
        *((numbers_world, seeds, images, 600) for seeds, images in ((5, 20), (3, 400))),
    ],
)
def test_equal_policies_are_called_different_about_one_time_in_twenty_at_most(world, seeds, images, pairs):
    generator, called = np.random.default_rng(0), 0
    for _ in range(pairs):
        task, answers, labels = world(generator, seeds, images)
        ours, theirs = (np.array([task.values({"kept": child}, labels) for child in side]) for side in answers)
        gain = over_seeds_and_images(ours - theirs, task.weights(labels), lucky=task.lucky_image)
        called += abs(gain.mean) > gain.margin
    print(f"{task.name}, {seeds} seeds, {images} images: {called / pairs:.1%}")
    assert called / pairs <= 0.065  # 5% and the simulation's own error
