"""RGB images out of Pillow and back, in one pass each way.

`tobytes` and `frombytes` would add copies that take as long as a typical policy. Pillow shows its own memory through
Arrow's C data interface: https://pillow.readthedocs.io/en/stable/reference/arrow_support.html
"""

import ctypes
import sys

import numpy as np
from PIL import Image

from augsearch.augment.backends.numba.layout import join_words, split_words


class _ArrowArray(ctypes.Structure):
    """The fields that are read here, and those before them."""


_ArrowArray._fields_ = [
    *((name, ctypes.c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(_ArrowArray))),
]
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_Memory = ctypes.c_uint8 * sys.maxsize  # one type for all lengths, since making a type is slow


def _shared_words(image: Image.Image) -> np.ndarray | None:
    """The memory of a loaded RGB image, with a uint32 for each pixel. None if it is not one block of Pillow's own."""
    # Pillow's export overlooks memory that is borrowed, and rows that PILLOW_ALIGNMENT has padded.
    if image.readonly or Image.core.get_alignment() != 1:
        return None
    try:
        _, capsule = image.__arrow_c_array__()
    except ValueError:  # it is in several blocks, as images over 16 MB are
        return None
    values = _ArrowArray.from_address(_open_capsule(capsule, b"arrow_array")).children[0][0]
    width, height = image.size
    if values.length != 4 * width * height:
        return None
    memory = _Memory.from_address(values.buffers[1])
    memory.capsule = capsule  # type: ignore[attr-defined]  # which keeps the pixels alive
    return np.frombuffer(memory, np.uint32, width * height)


def to_planes(image: Image.Image) -> np.ndarray:
    """A new batch (1, 3, H, W)."""
    image.load()
    words = _shared_words(image)
    if words is None:
        words = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint32)
    width, height = image.size
    planes = np.empty((1, 3, height, width), np.uint8)
    split_words(words, planes)
    return planes


def from_planes(planes: np.ndarray) -> Image.Image:
    height, width = planes.shape[2:]
    image = Image.new("RGB", (width, height), None)
    words = _shared_words(image)  # safe to write, since nothing else has seen the image
    if words is not None:
        join_words(planes, words)
        return image
    words = np.empty(width * height, np.uint32)
    join_words(planes, words)
    image.frombytes(words.data, "raw", "RGBX")
    return image
