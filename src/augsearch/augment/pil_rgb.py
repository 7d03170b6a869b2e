"""The pixels of an RGB image, changed in Pillow's own memory.

`tobytes` and `frombytes` would add copies that take as long as a typical policy. Pillow shows its own memory through
Arrow's C data interface: https://pillow.readthedocs.io/en/stable/reference/arrow_support.html
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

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
    """The memory of a fresh copy, with a uint32 for each pixel. None if its rows do not follow each other.

    Only a copy is safe: Pillow can crash on exporting memory that it has borrowed, as from an array or a file.
    """
    if Image.core.get_alignment() != 1:  # PILLOW_ALIGNMENT pads the rows, which the export does not show
        return None
    try:
        _, capsule = image.__arrow_c_array__()
    except (ValueError, AttributeError):  # it is in several blocks, as images over 16 MB are; or this is Pillow-SIMD
        return None
    values = _ArrowArray.from_address(_open_capsule(capsule, b"arrow_array")).children[0][0]
    width, height = image.size
    if values.length != 4 * width * height:
        return None
    memory: Any = _Memory.from_address(values.buffers[1])
    memory.capsule = capsule  # which keeps the pixels alive
    return np.frombuffer(memory, np.uint32, width * height)


def changed_copy(image: Image.Image, change: Callable[[np.ndarray], object]) -> Image.Image:
    """A copy of the image after `change`, which works in place on its planes (1, 3, H, W)."""
    result = image.copy()
    shared = _shared_words(result)
    words = np.frombuffer(bytearray(result.tobytes("raw", "RGBX")), np.uint32) if shared is None else shared
    width, height = result.size
    planes = np.empty((1, 3, height, width), np.uint8)
    split_words(words, planes)
    change(planes)
    join_words(planes, words)
    if shared is None:
        result.frombytes(words.data, "raw", "RGBX")
    return result
