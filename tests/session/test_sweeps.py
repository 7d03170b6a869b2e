import json

import pytest
import yaml
from running import CPU, SEARCH_ONLY, TINY, command, results, search

from augsearch.child.devices import device_count
from augsearch.config.compose import compose
from augsearch.executors.local import LocalExecutor

SMALL = [*TINY, *CPU, *SEARCH_ONLY, "search.trials=4", "controller.m=4", "hydra.sweep.dir=sweep"]


def test_each_run_has_a_folder_and_the_sweep_ends_with_a_comparison(tmp_path):
    done = command("search", "-m", "controller=gru,random", "seed=0,1", "executor=inline", *SMALL, cwd=tmp_path)
    folders = [tmp_path / "sweep" / str(number) for number in range(4)]
    scores = [json.loads((folder / "summary.json").read_text())["val_accuracy"] for folder in folders]
    table = done.stdout.rpartition("  run ")[2].splitlines()[1:5]
    assert [row.split()[3] for row in table] == [f"{score:.2%}" for score in sorted(scores, reverse=True)]
    assert "3: controller=random seed=1" in (tmp_path / "sweep" / "report.html").read_text()
    assert all(list((folder / "tensorboard").glob("events.*")) for folder in folders)


@pytest.mark.parametrize("launcher", [["+experiment=parallel"], ["hydra/launcher=submitit_local"]])
def test_real_launchers_give_the_runs_that_single_searches_do(launcher, tmp_path):
    done = command("search", "-m", "seed=0,1", *launcher, *SMALL, cwd=tmp_path)
    assert "1: seed=1" in done.stdout
    alone = search(tmp_path / "alone", *SEARCH_ONLY, "search.trials=4", "seed=1")
    assert results(tmp_path / "sweep" / "1") == results(alone.run_dir)


def test_optuna_maximises_the_validation_score(tmp_path):
    swept = ["child.lr=interval(0.0001,0.02)", "hydra.sweeper.n_trials=3", "hydra.sweeper.sampler.seed=0"]
    command("search", "-m", "+experiment=tune", *swept, "executor=inline", *SMALL, cwd=tmp_path)
    scores = [json.loads(path.read_text())["val_accuracy"] for path in tmp_path.glob("sweep/*/summary.json")]
    best = yaml.safe_load((tmp_path / "sweep" / "optimization_results.yaml").read_text())
    assert best["best_value"] == max(scores) > min(scores)


def test_parallel_jobs_never_hold_more_workers_than_there_are_cores(tmp_path):
    (tmp_path / "seats").mkdir()
    settings = compose(CPU)[0]
    with LocalExecutor(settings, tmp_path / "seats") as first, LocalExecutor(settings, tmp_path / "seats") as second:
        while worker := first.hire():
            first.workers.append(worker)
        assert len(first.workers) == device_count("cpu")
        assert second.hire() is None
        first.close()
        second.workers.append(second.hire())
        assert second.workers[0].seat == 0
