import shutil
from pathlib import Path

import pytest

from augsearch import jit

WARPS, PRODUCTS = "augsearch.augment.backends.numba.apply", "augsearch.child.fast.lanes.products"


@pytest.mark.parametrize(
    ("module", "file"),
    [
        (WARPS, "augment/plan.py"),
        (WARPS, "augment/backends/numba/warps.py"),
        (WARPS, "policy/primitives.py"),
        (WARPS, "jit.py"),
        (PRODUCTS, "child/fast/lanes/vectors.py"),
    ],
)
def test_a_kernels_stamp_covers_what_it_imports(module, file, tmp_path, monkeypatch):
    root = shutil.copytree(
        Path(jit.__file__).parent, tmp_path / "augsearch", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(jit, "__file__", str(root / "jit.py"))
    assert jit.stamp.__wrapped__(module) == jit.stamp(module)
    with (root / file).open("a") as source:
        source.write("CHANGED = 1\n")
    assert jit.stamp.__wrapped__(module) != jit.stamp(module)


def test_it_covers_the_processor_which_sets_the_lanes(monkeypatch):
    before, features = jit.stamp.__wrapped__(PRODUCTS), jit.binding.get_host_cpu_features()
    features["avx512f"] = not features.get("avx512f")
    monkeypatch.setattr(jit.binding, "get_host_cpu_features", lambda: features)
    assert jit.stamp.__wrapped__(PRODUCTS) != before
