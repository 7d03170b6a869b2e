"""How the numba kernels are compiled and cached."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import binding
from numba import njit

_IMPORT = re.compile(r"^from (augsearch[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Multiply-adds may fuse and sums may be reordered, but NaN stays NaN: that is how divergence shows.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}


def _sources(module: str, found: dict[str, bytes]) -> None:
    """Adds the module's source, and that of every module of ours that it imports."""
    path = Path(__file__).parents[1].joinpath(*module.split(".")).with_suffix(".py")
    if module in found or not path.is_file():
        return
    found[module] = path.read_bytes()
    for home, names in _IMPORT.findall(found[module].decode()):
        for imported in (home, *(f"{home}.{name}" for name in re.findall(r"\w+", names))):
            _sources(imported, found)


@functools.cache
def stamp(module: str) -> str:
    """Numba renews a cached kernel when its own file changes, but not when a function or constant that it uses
    from another does. So the name under which it is kept covers those, and the processor, which sets constants too.
    """
    found: dict[str, bytes] = {}
    _sources(module, found)
    features = binding.get_host_cpu_features().flatten()
    return hashlib.sha256(b"".join([*found.values(), features.encode()])).hexdigest()[:8]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use and keep the result on disk: beside the source, or else in the user's cache."""
    function.__qualname__ += f"_{stamp(function.__module__)}"
    try:
        return njit(cache=True, **OPTIONS, **options)(function)
    except RuntimeError:  # nowhere is writable
        return njit(**OPTIONS, **options)(function)


def part(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It is cached as part of them."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)
