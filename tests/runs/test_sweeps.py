import csv
import json

import pytest
import yaml
from pictures import write_folder
from running import CPU, SEARCH_ONLY, TINY, command, lines, results, search, settings_of
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from augsearch.child.devices import device_count
from augsearch.executors.local import LocalExecutor
from augsearch.report.sweep import Sweep

SMALL = [*TINY, *CPU, *SEARCH_ONLY, "search.trials=4", "controller.m=4", "hydra.sweep.dir=sweep"]


def test_each_run_has_a_folder_and_the_sweep_ends_with_a_comparison(tmp_path):
    done = command("search", "-m", "controller=gru,random", "seed=0,1", "executor=inline", *SMALL, cwd=tmp_path)
    folders = [tmp_path / "sweep" / str(number) for number in range(4)]
    scores = [json.loads((folder / "summary.json").read_text())["val_accuracy"] for folder in folders]
    table = done.stdout.rpartition("  run ")[2].splitlines()[1:5]
    assert [row.split()[3] for row in table] == [f"{score:.2%}" for score in sorted(scores, reverse=True)]
    assert "3: controller=random seed=1" in (tmp_path / "sweep" / "report.html").read_text()

    board = EventMultiplexer().AddRunsFromDirectory(str(tmp_path / "sweep")).Reload()
    assert sorted(board.Runs())[2] == "2/tensorboard/controller=random,seed=0"
    content = board.GetAccumulator(sorted(board.Runs())[2]).PluginTagToContent("hparams")[
        "_hparams_/session_start_info"
    ]
    assert HParamsPluginData.FromString(content).session_start_info.hparams["controller"].string_value == "random"

    with (tmp_path / "sweep" / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    trials = [trial for folder in folders for trial in lines(folder / "trials.jsonl")]
    assert [float(row["reward"]) for row in rows] == [trial["reward"] for trial in trials]
    assert [(row["controller"], row["seed"], row["trial"]) for row in rows[3:5]] == [
        ("gru", "0", "3"),
        ("gru", "1", "0"),
    ]
    sweep = Sweep(tmp_path / "sweep")
    assert {row["setting"]: row["mean"] for row in sweep.over_seeds()}["controller=gru"] == f"{sum(scores[:2]) / 2:.2%}"
    assert sweep.curves()["controller=random"][:, -1].tolist() == [
        max(t["reward"] for t in trials[at : at + 4]) for at in (8, 12)
    ]


def test_a_glob_sweeps_every_controller(tmp_path):
    command("search", "-m", "controller=glob(*)", "executor=inline", *SMALL, cwd=tmp_path)
    names = {json.loads(path.read_text())["choices"]["controller"] for path in tmp_path.glob("sweep/*/run.json")}
    assert names == {"bandit", "evolution", "gru", "gru_ppo", "gru_reinforce", "lstm_ppo", "random"}


def test_users_text_stays_text_in_the_table_and_a_loss_ranks_upwards(tmp_path):
    for name in ("=1+1", "@x"):
        write_folder(tmp_path / name)
    swept = ["data=folder", "data.path='=1+1','@x'", "child.lr=1e-7,0.01", "search.monitor=val_loss", "search.mode=min"]
    done = command("search", "-m", *swept, "executor=inline", *SMALL[3:], cwd=tmp_path)
    with (tmp_path / "sweep" / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["data.path"] for row in rows} == {"'=1+1", "'@x"}
    assert all(float(row["reward"]) < 0 for row in rows)
    assert "child.lr=0.01" in done.stdout.rpartition("  run ")[2].splitlines()[1]


@pytest.mark.parametrize("launcher", [["+experiment=parallel"], ["hydra/launcher=submitit_local"]])
def test_real_launchers_give_the_runs_that_single_searches_do(launcher, tmp_path):
    done = command("search", "-m", "seed=0,1", *launcher, *SMALL, cwd=tmp_path)
    assert "1: seed=1" in done.stdout
    alone = search(tmp_path / "alone", *SEARCH_ONLY, "search.trials=4", "seed=1")
    assert results(tmp_path / "sweep" / "1") == results(alone.run_dir)


@pytest.mark.parametrize("visible", [None, "2,3"])
def test_submitit_local_leaves_jobs_their_gpus_and_their_time(visible, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible) if visible else monkeypatch.delenv(
        "CUDA_VISIBLE_DEVICES", False
    )
    code = "import os, pathlib\ndef look():\n    e = os.environ\n"
    code += "    pathlib.Path('seen').write_text(f\"{e.get('CUDA_VISIBLE_DEVICES')} {e['SUBMITIT_LOCAL_TIMEOUT_S']}\")"
    (tmp_path / "mine.py").write_text(code)
    own = ["data=custom", "data._target_=mine.look", "executor=inline", *CPU]
    command("search", "-m", "hydra/launcher=submitit_local", *own, cwd=tmp_path, status=2)
    assert (tmp_path / "seen").read_text() == f"{visible} {365 * 24 * 3600}"


def test_optuna_maximises_the_validation_score(tmp_path):
    swept = ["child.lr=interval(0.0001,0.02)", "hydra.sweeper.n_trials=3", "hydra.sweeper.sampler.seed=0"]
    command("search", "-m", "+experiment=tune", *swept, "executor=inline", *SMALL, cwd=tmp_path)
    scores = [json.loads(path.read_text())["val_accuracy"] for path in tmp_path.glob("sweep/*/summary.json")]
    best = yaml.safe_load((tmp_path / "sweep" / "optimization_results.yaml").read_text())
    assert best["best_value"] == max(scores) > min(scores)


def test_parallel_jobs_never_hold_more_workers_than_there_are_cores(tmp_path):
    (tmp_path / "locks").mkdir()
    settings = settings_of(*CPU)
    with LocalExecutor(settings, tmp_path / "locks") as first, LocalExecutor(settings, tmp_path / "locks") as second:
        while worker := first.new_worker():
            first.workers.append(worker)
        assert len(first.workers) == device_count("cpu")
        assert second.new_worker() is None
        first.close()
        second.workers.append(second.new_worker())
        assert second.workers[0].slot == 0
