"""Rewards and metrics of classification."""

import numpy as np

UNEVEN = 1.5  # beyond this ratio of the largest class to the smallest, every class counts equally


def is_uneven(labels: np.ndarray) -> bool:
    counts = np.unique(labels, return_counts=True)[1]
    # One image more is rounding, not imbalance.
    return bool(counts.max() - 1 > UNEVEN * counts.min())


def image_weights(labels: np.ndarray, balanced: bool) -> np.ndarray:
    """Each image's share of a score."""
    weights = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
    return weights / weights.sum()


def accuracy(predictions: np.ndarray, labels: np.ndarray, balanced: bool) -> np.ndarray:
    """Over the last axis. Balanced, it is the mean over classes."""
    return np.round((predictions == labels) @ image_weights(labels, balanced), 12)


def calibrated(logits: np.ndarray, labels: np.ndarray, balanced: bool) -> float:
    """The mean probability of the true class, at the temperature that fits these images best.

    Accuracy throws away how narrowly each image was won or lost, which makes it noisy. Raw probabilities
    keep that but pay for confidence, and augmentation lowers confidence; one fitted temperature removes it.
    """
    weights = image_weights(labels, balanced)
    margins = (logits - logits.max(1, keepdims=True)).astype(np.float32)
    margins /= margins.std() + 1e-12
    true = margins[np.arange(len(labels)), labels]
    low, high = np.log(0.01), np.log(100)
    for _ in range(16):  # the log-likelihood is concave in 1 / temperature, so bisect its slope
        middle = (low + high) / 2
        odds = np.exp(np.float32(np.exp(middle)) * margins)
        total = odds.sum(1)
        slope = (true - np.einsum("ij,ij->i", odds, margins) / total) @ weights
        low, high = (middle, high) if slope > 0 else (low, middle)
    return float((odds[np.arange(len(labels)), labels] / total) @ weights)


def f1_values(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of F1, averaged over the classes in `labels`. The influences are those of the delta method."""
    classes = np.unique(labels)
    said, true = predictions[:, None] == classes, labels[:, None] == classes
    hits, mentions = said & true, said.astype(int) + true
    each = 2 * hits.sum(0) / mentions.sum(0)
    influences = ((2 * hits - each * mentions) / mentions.sum(0)).mean(1)
    return each.mean() + influences / image_weights(labels, balanced=True)


def _shares_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Ties count as half."""
    others = np.sort(others)
    return (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / (2 * len(others))


def auroc_values(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of the area under the ROC curve of each class against the rest, averaged. The influences are DeLong's."""
    logits = logits.astype(np.float64)
    log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    classes, areas, influences = np.unique(labels), [], np.zeros(len(labels))
    for label in classes:
        positive = labels == label
        own, others = log_probabilities[positive, label], log_probabilities[~positive, label]
        wins, losses = _shares_below(own, others), _shares_below(others, own)
        areas.append(wins.mean())
        influences[positive] += (wins - areas[-1]) / len(own)
        influences[~positive] += (1 - losses - areas[-1]) / len(others)
    return np.mean(areas) + influences / len(classes) / image_weights(labels, balanced=True)


def score(metric: str, logits: np.ndarray, labels: np.ndarray, balanced: bool) -> float:
    """By a name that `search.reward` takes."""
    if metric == "calibrated":
        return calibrated(logits, labels, balanced)
    if metric == "accuracy":
        return float(accuracy(logits.argmax(1), labels, balanced))
    values = auroc_values(logits, labels) if metric == "auroc" else f1_values(logits.argmax(1), labels)
    return round(float(values @ image_weights(labels, balanced=True)), 12)
