"""Runs the programs in examples/, with sizes cut down."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

from PIL import Image
from running import CPU, SHORT, TINY

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, *arguments, cwd):
    done = subprocess.run([sys.executable, EXAMPLES / name, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_an_own_module_and_datamodule(tmp_path):
    run("own_module.py", *SHORT, *CPU, "child.epochs=2", "executor.workers=1", "hydra.run.dir=run", cwd=tmp_path)
    verdict = json.loads((tmp_path / "run" / "summary.json").read_text())["verdict"]
    assert verdict["metric"] == "val_loss"
    assert max(verdict["test_scores"]["none"]) < 2.2


def test_a_controller_study(tmp_path):
    output = run("controller_study.py", *TINY, *CPU, "search.trials=3", "executor=inline", cwd=tmp_path)
    assert Image.open(tmp_path / output.rpartition("Plot: ")[2].strip()).size == (900, 600)


def test_a_policy_in_a_lightning_training(finished, tmp_path):
    output = run("train_with_policy.py", finished / "policy.json", "5", cwd=tmp_path)
    assert float(output.rpartition("Test accuracy: ")[2]) > 0.7


def test_a_detector_on_blood_smears(real_data, tmp_path):
    with tarfile.open(real_data / "bccd.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    sizes = ["data.train_size=16", "data.val_size=4", "data.test_size=16", "data.image_size=64", "child.epochs=20"]
    least = ["search.trials=2", "search.finalists=0", "search.playoff_seeds=1", "verdict.seeds=1", "executor=inline"]
    run("detection.py", "BCCD", *sizes, *least, *CPU, "hydra.run.dir=run", cwd=tmp_path)
    verdict = json.loads((tmp_path / "run" / "summary.json").read_text())["verdict"]
    assert verdict["metric"] == "map_50"
    assert verdict["test_scores"]["none"][0] > 0.05
