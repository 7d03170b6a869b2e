"""An error is never a score. Only divergence is a result of a policy."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from running import SEARCH_ONLY, lines, results, search
from torch import nn

import augsearch
from augsearch.errors import RunError
from augsearch.storage.journal import Journal

FAULTS = {}  # a child's seed -> how many more times it fails


class Flaky(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(784, 10))
        self.seed = torch.initial_seed()

    def forward(self, images):
        if FAULTS.get(self.seed) == "diverge":
            return super().forward(images) * torch.nan
        if FAULTS.get(self.seed, 0) > 0:
            FAULTS[self.seed] -= 1
            raise OSError("stale file handle")
        return super().forward(images)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return search(tmp_path_factory.mktemp("sound") / "run", model=Flaky).run_dir


@pytest.fixture(autouse=True)
def no_faults_left():
    yield
    FAULTS.clear()


def seed_of(folder, stage):
    return [line["seed"] for line in lines(folder / "retrains.jsonl") if line["stage"] == stage][-1]


@pytest.mark.parametrize("stage", ["playoff", "verdict"])
def test_an_error_that_stays_stops_the_run_and_resuming_trains_the_child_again(stage, sound, tmp_path):
    FAULTS[seed_of(sound, stage)] = 99
    with pytest.raises(RunError, match=r"3 time\(s\) in a row. OSError: stale file handle"):
        search(tmp_path, model=Flaky)
    assert not (tmp_path / "summary.json").exists()
    assert {line["status"] for line in lines(tmp_path / "retrains.jsonl")} == {"ok"}
    FAULTS[seed_of(sound, stage)] = 2  # which the retries outlast
    augsearch.resume(tmp_path, model=Flaky)
    assert results(tmp_path) == results(sound)


def test_errors_that_an_earlier_release_scored_are_trained_again(sound, tmp_path):
    folder = shutil.copytree(sound, tmp_path / "run")
    journal = Journal(folder / "retrains.jsonl")
    spoilt = [line for line in journal if line["name"] == "none"]
    journal.drop(lambda line: line["name"] == "none")
    for line in spoilt:
        line.pop("predictions", None)
        journal.append(line | {"status": "failed", "error": "OSError: full", "reward": None, "val_accuracy": None})
    (folder / "summary.json").write_text(json.dumps(results(sound)["summary.json"] | {"sentence": "False."}))
    augsearch.resume(folder, model=Flaky)
    assert results(folder) == results(sound)
    assert "False." in (folder / "history" / "8-trials-with-errors" / "summary.json").read_text()


def test_failed_trials_are_counted_and_their_tracebacks_kept(sound, tmp_path, capsys):
    seeds = [trial["seed"] for trial in lines(sound / "trials.jsonl")]
    FAULTS.update({seeds[1]: 99, seeds[2]: 99, seeds[5]: "diverge"})
    outcome = search(tmp_path, *SEARCH_ONLY, model=Flaky)
    assert (
        "3 of 8 trials failed: 2 with 'OSError: stale file handle', 1 with 'The child diverged"
        in capsys.readouterr().out
    )
    assert sum(outcome.summary["failed_trials"].values()) == 3
    log = (tmp_path / "errors.log").read_text()
    assert "== search/0002\n" in log
    assert f'{Path(__file__).name}", line' in log


def test_an_error_teaches_the_controller_nothing(sound, tmp_path):
    FAULTS[lines(sound / "trials.jsonl")[1]["seed"]] = 99
    search(tmp_path, *SEARCH_ONLY, model=Flaky)
    rewards = [trial["reward"] for trial in lines(tmp_path / "trials.jsonl")[:4] if trial["reward"]]
    assert lines(tmp_path / "rounds.jsonl")[1]["controller"]["baseline"] == pytest.approx(sum(rewards) / 3)


@pytest.mark.parametrize("start", [0, 4])
def test_a_round_that_failed_whole_does_not_block_resuming(start, sound, tmp_path):
    FAULTS.update({trial["seed"]: 99 for trial in lines(sound / "trials.jsonl")[start : start + 4]})
    with pytest.raises(RunError, match=r"Every trial of the .*round.* failed. OSError"):
        search(tmp_path, model=Flaky)
    FAULTS.clear()
    augsearch.resume(tmp_path, model=Flaky)
    assert results(tmp_path) == results(sound)


def test_code_may_be_mended_until_a_child_has_succeeded(tmp_path):
    class Broken(Flaky):
        def forward(self, images):
            return super().forward(images[:2])

    with pytest.raises(RunError, match="first round"):
        search(tmp_path, *SEARCH_ONLY, model=Broken)
    assert augsearch.resume(tmp_path, model=Flaky).summary["failed_trials"] == {}


def test_divergence_in_the_verdict_is_a_result_and_is_said(sound, tmp_path):
    FAULTS[seed_of(sound, "verdict")] = "diverge"
    outcome = search(tmp_path, model=Flaky)
    assert outcome.verdict["diverged"]["none"] == 1
    assert "1 of the 2 children of none diverged" in outcome.summary["sentence"]
