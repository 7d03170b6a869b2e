"""Real worker processes, with a net that misbehaves in chosen trials."""

import dataclasses
import os
import signal
import time

import pytest
import torch
from running import CPU, settings_of
from workloads import TRIALS, workload

from augsearch.child.nets import convnet
from augsearch.child.train import ChildTrainer
from augsearch.errors import InputError, RunError
from augsearch.executors import local, pool
from augsearch.executors.local import LocalExecutor


def faulty(marks, faults, **recipe):
    """`faults` maps a trial's id to what befalls it on each attempt."""

    def make_net():
        id = torch.initial_seed() - 10
        attempt = len(list(marks.glob(f"{id}-*")))
        (marks / f"{id}-{attempt}").touch()
        fault = (faults.get(id, []) + [None] * 9)[attempt]
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "hang":
            time.sleep(600)
        if fault == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if fault == "raise":
            raise ValueError("no such layer")
        net = convnet((1, 28, 28), 10)
        if fault == "slow":
            net.register_forward_pre_hook(lambda *_: time.sleep(0.7))
        return net

    work = workload(**recipe)
    return dataclasses.replace(work, model=dataclasses.replace(work.model, build=make_net))


def run(work, *overrides):
    with LocalExecutor(settings_of(*CPU, *overrides)) as executor:
        executor.load(work)
        executor.submit(TRIALS)
        results = []
        while len(results) < len(TRIALS):
            results += executor.collect()
        return sorted(results, key=lambda result: result.id), executor.notes, len(executor.workers)


def rewards(results):
    return [result.reward for result in results]


def test_dead_workers_are_replaced_and_their_trials_retried_then_failed(tmp_path):
    results, _, _ = run(faulty(tmp_path, {0: ["die"], 1: ["die", "die"], 2: ["raise"] * 2}), "executor.retries=1")
    assert results[0].reward == ChildTrainer(workload()).train(TRIALS[:1])[0].reward
    assert "died. Exit status -9" in results[1].error
    assert results[2].error == "ValueError: no such layer"
    assert "in make_net" in results[2].traceback


def test_a_child_that_kills_its_worker_does_not_cost_its_pack_their_results(tmp_path):
    work = faulty(tmp_path, {1: ["die"] * 9})
    results, _, _ = run(work, "executor.workers=1", "executor.pack=3", "executor.retries=0")
    assert [reward is None for reward in rewards(results)] == [False, True, False]


def test_a_hang_is_replaced_but_a_slow_child_is_not(tmp_path):
    work = faulty(tmp_path, {1: ["slow"], 2: ["hang"]}, compiled=False)
    results, notes, _ = run(work, "executor.hang_seconds=3", "executor.workers=1")
    assert None not in rewards(results)
    assert results[1].seconds > 4
    assert notes == ["A worker hung and was replaced."]


def test_time_asleep_is_not_a_hang(tmp_path, monkeypatch):
    clock, jumps = time.monotonic, iter(range(0, 10**9, 10**4))
    monkeypatch.setattr("augsearch.executors.pool.time", type("time", (), {"monotonic": lambda: clock() + next(jumps)}))
    assert run(faulty(tmp_path, {}), "executor.workers=1")[1] == []


def test_running_out_of_memory_shrinks_packs_then_workers_and_never_a_reward(tmp_path):
    work = faulty(tmp_path, {0: ["memory", "memory"]})
    results, notes, workers = run(work, "executor.workers=2", "executor.pack=2", "executor.retries=0")
    assert rewards(results) == rewards(ChildTrainer(workload()).train(TRIALS))
    assert notes == ["Out of memory: packs now hold at most 1.", "Out of memory: going on with 1 worker(s)."]
    assert workers == 1


def test_one_child_that_the_system_kills_for_memory_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "_kills_for_memory", lambda: str(list(tmp_path.iterdir())))
    with pytest.raises(RunError, match=r"Lower child\.batch_size"):
        run(faulty(tmp_path, {0: ["die"]}), "executor.workers=1")


def test_workers_that_cannot_start_stop_the_run_with_their_last_words(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise ImportError('a broken installation')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(RunError, match=r"die as they start.*a broken installation"):
        run(workload())


def test_a_worker_that_never_starts_is_not_waited_for_without_end(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("import time; time.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(pool, "_STARTING", 1)
    with pytest.raises(RunError, match=r"No worker has started in 2 seconds"):
        run(workload(), "executor.hang_seconds=1")


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA starts here")
def test_a_gpu_that_is_listed_but_cannot_start_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with LocalExecutor(settings_of("executor.workers=1")) as executor:
        assert executor.accelerator == "cpu"
        assert "CUDA cannot start" in executor.notes[0]
    with pytest.raises(InputError, match="CUDA cannot start"):
        LocalExecutor(settings_of("trainer.accelerator=gpu"))


def test_workers_are_spread_over_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with LocalExecutor(settings_of("executor.workers=4", "trainer.accelerator=cuda")) as executor:
        assert [worker._process.args[-2] for worker in executor.workers] == ["0", "1", "0", "1"]
