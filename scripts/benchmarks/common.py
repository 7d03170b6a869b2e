"""What the benchmarks share: timing, tables and runs of the command."""

import contextlib
import io
import json
import platform
import statistics
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

import augsearch
from augsearch.config.checks import to_settings
from augsearch.config.compose import compose
from augsearch.config.overrides import for_hydra
from augsearch.config.schema.run import Settings
from augsearch.cores import usable_cores
from augsearch.report.console import table

COMMAND = [sys.executable, "-m", "augsearch"]
PRETRAINED = "resnet18.a1_in1k"


def machine() -> str:
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    kind = f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}"
    return f"{usable_cores()} cores ({kind}){gpu}, torch {torch.__version__}"


def settings_of(*overrides: str) -> Settings:
    return to_settings(compose(for_hydra(overrides)).document)


def unpacked(data: Path, archive: str, scratch: Path) -> Path:
    """The folder that an archive holds."""
    folder = scratch / "data" / archive.partition("-")[0]
    if not folder.exists():
        with tarfile.open(data / f"{archive}.tar.xz") as file:
            file.extractall(scratch / "data", filter="data")
    return folder


def show(title: str, rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n{table(rows)}", flush=True)


def rates(calls: Mapping[str, Callable[[], object]], seconds: float = 0.15, turns: int = 5) -> dict[str, float]:
    """Calls per second: the median of several turns, interleaved so that drift hits all alike."""
    measured: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(turns + 1):
        for name, call in calls.items():
            start, count = time.perf_counter(), 0
            while count < 1 or time.perf_counter() - start < seconds:
                call()
                count += 1
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            if turn:  # the first warms up
                measured[name].append(count / (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in measured.items()}


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def command(*arguments: object, check: bool = True) -> float:
    """Seconds that one run of the command takes."""
    start = time.perf_counter()
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)
    if check and done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start


def search_quietly(overrides: Sequence[str], **data: Any) -> Any:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return augsearch.search(overrides=overrides, **data)


def launch(*arguments: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def count_lines(path: Path) -> int:
    return path.read_bytes().count(b"\n") if path.exists() else 0
