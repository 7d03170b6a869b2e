import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from running import CPU, SEARCH_ONLY, TINY

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_runs_outside_the_checkout_with_its_kernels_cached_elsewhere(tmp_path):
    source, site, ignored = tmp_path / "source", tmp_path / "site", shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, source / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {str(path.relative_to(source / "src")) for path in (source / "src").rglob("*.*")}
    expected |= {f"augsearch/{path.relative_to(source)}" for path in (source / "conf").rglob("*.*")}
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", tmp_path, source], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
        wheel.extractall(site)
    # Even root cannot make a cache folder where a file has its name, which stands in for a read-only disk.
    for package in site.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()

    code = "import augsearch.cli, augsearch.conf; print(augsearch.conf.__file__); augsearch.cli.main()"
    overrides = [*TINY, *CPU, *SEARCH_ONLY, "search.trials=2", "executor.workers=1", "hydra.run.dir=run"]
    environment = os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", code, "search", *overrides],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(site))
    assert (tmp_path / "run" / "report.html").exists()
    assert sys.platform != "linux" or list((tmp_path / "cache").rglob("*convolve*.nbc"))
