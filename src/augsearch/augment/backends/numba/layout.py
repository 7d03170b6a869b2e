"""Between interleaved RGB (N, H, W, 3) and planes (N, 3, H, W). NumPy's strided copy is not vectorised."""

import numpy as np

from augsearch.jit import kernel


@kernel
def split_rgb(pixels: np.ndarray, planes: np.ndarray) -> None:
    for image in range(len(pixels)):
        source, target = pixels[image].reshape(-1), planes[image].reshape(3, -1)
        red, green, blue = target[0], target[1], target[2]
        for i in range(len(red)):
            red[i], green[i], blue[i] = source[3 * i], source[3 * i + 1], source[3 * i + 2]


@kernel
def join_rgb(planes: np.ndarray, pixels: np.ndarray) -> None:
    for image in range(len(pixels)):
        source, target = planes[image].reshape(3, -1), pixels[image].reshape(-1)
        red, green, blue = source[0], source[1], source[2]
        for i in range(len(red)):
            target[3 * i], target[3 * i + 1], target[3 * i + 2] = red[i], green[i], blue[i]


@kernel
def split_words(content: bytes, planes: np.ndarray) -> None:
    """From Pillow's own layout, RGBX, which it copies out without repacking."""
    source, target = np.frombuffer(content, np.uint32), planes.reshape(3, -1)
    red, green, blue = target[0], target[1], target[2]
    for i in range(len(red)):
        red[i], green[i], blue[i] = source[i], source[i] >> 8, source[i] >> 16


@kernel
def join_words(planes: np.ndarray) -> np.ndarray:
    source = planes.reshape(3, -1)
    red, green, blue, target = source[0], source[1], source[2], np.empty(source.shape[1], np.uint32)
    for i in range(len(red)):
        target[i] = red[i] | green[i] << 8 | blue[i] << 16 | 0xFF000000
    return target
