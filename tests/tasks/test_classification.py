import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from augsearch.tasks import class_metrics


def test_rewards_ignore_confidence_and_never_pay_for_ignoring_rare_classes():
    generator, labels = np.random.default_rng(0), np.repeat([0, 1], [950, 50])
    fair = 2 * np.eye(2)[labels] + generator.standard_normal((1000, 2))
    lazy = fair + np.array([3, 0])
    assert class_metrics.is_uneven(labels)
    assert class_metrics.score("accuracy", lazy, labels, False) > class_metrics.score("accuracy", fair, labels, False)
    for name in ("accuracy", "calibrated"):
        assert class_metrics.score(name, fair, labels, True) > class_metrics.score(name, lazy, labels, True) + 0.1
    assert class_metrics.calibrated(10 * fair, labels, True) == pytest.approx(
        class_metrics.calibrated(fair, labels, True), abs=1e-3
    )


@given(st.integers(2, 6), st.integers(0, 99), st.booleans())
def test_auroc_and_f1_are_scikit_learns(classes, seed, ties):
    generator = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), generator.integers(classes, size=60) // 2)
    logits = np.eye(classes)[labels] + generator.standard_normal((len(labels), classes))
    logits = np.repeat(logits[::2], 2, axis=0)[: len(labels)] if ties else logits
    probabilities = softmax(logits, axis=1)
    area = metrics.roc_auc_score(labels, probabilities[:, 1] if classes == 2 else probabilities, multi_class="ovr")
    assert class_metrics.score("auroc", logits, labels, False) == pytest.approx(area)
    f1 = metrics.f1_score(labels, logits.argmax(1), average="macro")
    assert class_metrics.score("f1", logits, labels, False) == pytest.approx(f1)
