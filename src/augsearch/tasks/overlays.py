"""Targets drawn over RGB images (N, 3, H, W), for galleries."""

import colorsys

import numpy as np

from augsearch.data.dataset import IGNORED

# Hues a golden angle apart stay distinct however many there are.
COLOURS = np.array([colorsys.hsv_to_rgb(0.6 + 0.382 * index, 0.9, 255) for index in range(256)], np.uint8)


def with_masks(pictures: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Each class is tinted, and solid along its edge. What is not scored stays as it is."""
    edges = np.zeros(masks.shape, bool)
    edges[:, 1:] |= masks[:, 1:] != masks[:, :-1]
    edges[:, :, 1:] |= masks[:, :, 1:] != masks[:, :, :-1]
    opacity = np.where(masks == IGNORED, 0, np.where(edges, 1, 0.25))[:, None]
    return (pictures * (1 - opacity) + COLOURS[masks].transpose(0, 3, 1, 2) * opacity).astype(np.uint8)
