"""How the numba kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# Multiply-adds may fuse and sums may be reordered, but NaN stays NaN: that is how divergence shows.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use and keep the result on disk: beside the source, or else in the user's cache."""
    # Numba renews a cached kernel when its own file changes, but not when a file that it calls does.
    # So the name under which it is kept covers its whole folder, and the primitives' numbering.
    root = Path(__file__).parent
    sources = [*sorted(Path(function.__code__.co_filename).parent.glob("*.py")), root / "policy/primitives.py"]
    stamp = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
    function.__qualname__ += f"_{stamp}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # nowhere is writable
        return njit(**_OPTIONS)(function)


def part(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It is cached as part of them."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def exact_part(function: Callable[..., Any]) -> Any:
    """A part whose floating-point steps stay as written."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **{**_OPTIONS, "fastmath": False})(function)
