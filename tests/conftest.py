import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Tests run side by side, and threads that share a core slow each other tenfold.
os.environ["OMP_NUM_THREADS"] = "1"
if not Path("/dev/nvidiactl").exists():
    os.environ["TRITON_INTERPRET"] = "1"
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["AUGSEARCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("AUGSEARCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data sets: set AUGSEARCH_TEST_DATA to their folder")
    return folder


@pytest.fixture(autouse=True)
def registered_functions_forgotten():
    """Only those from `register_op`, which last by design. What a run configures must not reach the next by itself."""
    from augsearch.policy.ops import OPS, custom_ops

    yield
    for name in custom_ops():
        del OPS[name]


@pytest.fixture
def archive(tmp_path):
    """Loads arrays through a .npz file."""
    import numpy as np
    from loading import loaded

    def load(options=None, **arrays):
        np.savez(tmp_path / "data.npz", **arrays)
        return loaded("npz", tmp_path / "data.npz", **options or {})

    return load


@pytest.fixture
def own_function():
    from augsearch import register_op

    register_op("Roll", lambda image, pixels: image.roll(int(pixels), 2), (0, 9), signed=True)
    return "Roll"


@pytest.fixture(scope="session")
def finished(tmp_path_factory, private_cache):
    """The folder of a small, whole run. Copy it before changing it."""
    from running import search

    return search(tmp_path_factory.mktemp("finished") / "run").run_dir
