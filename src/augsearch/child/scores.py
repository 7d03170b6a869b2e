"""From a child's outputs to its accuracy and its reward."""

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


def reward(name: str, logits: np.ndarray, labels: np.ndarray, balanced: bool) -> float:
    if name == "accuracy":
        return float(accuracy(logits.argmax(1), labels, balanced))
    return calibrated(logits, labels, balanced)
