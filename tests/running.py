"""Small runs for tests, in this process or through the command."""

import functools
import json
import subprocess
import sys
import time

import augsearch
from augsearch.config.checks import to_settings
from augsearch.config.compose import compose
from augsearch.config.overrides import for_hydra

COMMAND = [sys.executable, "-m", "augsearch"]
TINY = ["data.train_size=64", "data.val_size=100", "data.test_size=100", "child.epochs=2", "child.batch_size=32"]
SHORT = ["search.trials=8", "controller.m=4", "search.finalists=2", "search.playoff_seeds=2", "verdict.seeds=2"]
SHORT += ["search.simplify=false", "search.extras=[]"]
SEARCH_ONLY = ["search.finalists=0", "verdict.seeds=0"]
CPU = ["trainer.accelerator=cpu"]


@functools.cache
def settings_of(*overrides):
    return to_settings(compose(for_hydra(overrides)).document)


def search(folder, *overrides, sizes=TINY, **objects):
    """In this process, which saves starting workers."""
    fixed = ["executor=inline", *CPU, *sizes, *SHORT, f"hydra.run.dir={folder}"]
    return augsearch.search(overrides=[*fixed, *overrides], **objects)


def command(*arguments, cwd=None, status=0):
    done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=280)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def results(folder):
    """All that must not depend on workers, executors or interruptions."""
    found = {name: json.loads((folder / name).read_text()) for name in ("policy.json", "summary.json")}
    found["summary.json"].get("verdict", {}).pop("test_consulted", None)
    return found | {"trials": [line | {"seconds": 0, "checksum": 0} for line in lines(folder / "trials.jsonl")]}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def has_lines(path, count):
    return lambda: path.exists() and path.read_bytes().count(b"\n") >= count
