import json
import shutil

import numpy as np
import pytest
import yaml
from running import CPU, SEARCH_ONLY, SHORT, TINY, command, lines, results, search
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import augsearch
from augsearch import InputError, Policy, Step
from augsearch.child.nets import convnet
from augsearch.errors import RunError
from augsearch.policy.recipes import FIXED_RECIPES


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def test_the_run_folder(finished):
    trials, summary = lines(finished / "trials.jsonl"), summary_of(finished)
    assert [trial["id"] for trial in trials] == list(range(8))
    assert all({"seed", "policy", "status", "reward", "val_accuracy", "seconds"} <= trial.keys() for trial in trials)
    assert [summary["data"][key] for key in ("shape", "train", "val", "test")] == [[1, 28, 28], 64, 100, 100]
    assert yaml.safe_load((finished / "config.yaml").read_text())["search"]["trials"] == 8
    splits = json.loads((finished / "splits.json").read_text())
    assert len({*splits["train"], *splits["val"], *splits["test"]}) == 264

    table, verdict = summary["playoff"], summary["verdict"]
    assert {entry["name"] for entry in table} >= {"joined", *FIXED_RECIPES}
    assert summary["winner"] == table[0]["name"]
    assert verdict["against"] == next(entry["name"] for entry in table if entry["name"] in FIXED_RECIPES)
    assert set(verdict["test_accuracy"]) == {"policy", "none", "randaugment", "trivialaugment", verdict["against"]}
    with np.load(finished / "predictions.npz") as saved:
        assert (saved["policy"] == saved["labels"]).mean(1).tolist() == pytest.approx(
            verdict["test_accuracy"]["policy"]
        )
    seeds = [
        {line["seed"] for line in lines(finished / "retrains.jsonl") if line["stage"] == s}
        for s in ("playoff", "verdict")
    ]
    assert len({trial["seed"] for trial in trials}.union(*seeds)) == 8 + 2 + 2


def test_tensorboard(tmp_path):
    search(tmp_path, "child.log_curves=true", *SEARCH_ONLY)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    rewards = [trial["reward"] for trial in lines(tmp_path / "trials.jsonl")]
    assert [event.value for event in events.Scalars("reward/trial")] == pytest.approx(rewards)
    assert [event.value for event in events.Scalars("reward/best")] == pytest.approx(np.maximum.accumulate(rewards))
    assert [event.step for event in events.Scalars("probability/Rotate")] == [0, 4, 8]
    assert {"controller/baseline", "controller/entropy", "child_train_loss/trial_7"} <= set(events.Tags()["scalars"])
    assert events.Images("policy/images")[0].width > 200
    assert "policy/text/text_summary" in events.Tags()["tensors"]
    assert "_hparams_/session_start_info" in events.PluginTagToContent("hparams")


@pytest.mark.parametrize("workers", [1, 3])
def test_the_command_gives_the_same_search_with_any_number_of_workers(workers, finished, tmp_path):
    done = command("search", *TINY, *SHORT, *CPU, f"executor.workers={workers}", cwd=tmp_path)
    (folder,) = (tmp_path / "outputs").iterdir()
    assert results(folder) == results(finished)
    assert all(text in done.stdout for text in (str(folder), str(Policy.load(folder / "policy.json")), "64 train"))
    assert all("children" in line for line in done.stderr.splitlines() if line), "only the progress bar"


def test_the_test_split_changes_nothing_but_the_verdict(tmp_path):
    with np.load(augsearch.__path__[0] + "/data/sample/mnist_5k.npz") as digits:
        images, labels = digits["images"], digits["labels"]
    runs = [
        search(
            tmp_path / f"{shift}",
            train=(images[::10], labels[::10]),
            test=(images[5::10], (labels[5::10] + shift) % 10),
        )
        for shift in (0, 1)
    ]
    assert runs[0].policy == runs[1].policy
    assert runs[0].summary["playoff"] == runs[1].summary["playoff"]
    assert runs[0].verdict["test_accuracy"] != runs[1].verdict["test_accuracy"]


HARMFUL = ["space=autoaugment", "space.operations=6", "controller=random", "search.trials=1", "child.epochs=6"]


def test_a_recipe_that_wins_is_the_policy_and_the_summary_says_so(tmp_path):
    outcome = search(tmp_path, *HARMFUL)
    source = outcome.summary["policy_source"]
    assert outcome.policy == Policy.preset(source, (28, 28))
    assert (outcome.verdict["against"], outcome.verdict["outcome"]) == (source, "no_difference")
    assert "that recipe is the policy" in outcome.summary["sentence"]


@pytest.mark.parametrize(
    "rule", ["search.recipes=false", "search.finalists=0", "space.fixed={Invert:{probability:0.5}}"]
)
def test_recipes_that_may_not_win_are_still_the_rival(rule, tmp_path):
    outcome = search(tmp_path, *HARMFUL, rule)
    assert outcome.summary["policy_source"] == "search"
    assert outcome.verdict["against"] in FIXED_RECIPES
    assert outcome.verdict["difference"] < 0


def test_the_playoff_and_verdict_train_as_the_user_will(finished, tmp_path):
    outcome = search(tmp_path, "verdict.epochs=6", "verdict.train_size=128")
    assert results(tmp_path)["trials"] == results(finished)["trials"]
    assert outcome.summary["val_accuracy"] > summary_of(finished)["val_accuracy"] + 0.1
    assert (outcome.verdict["epochs"], outcome.verdict["train_size"]) == (6, 128)


def test_evaluate_defaults_to_the_policys_run_and_keeps_weights(finished, tmp_path):
    command(
        "evaluate",
        f"policy={finished / 'policy.json'}",
        "verdict.seeds=2",
        "verdict.keep_weights=true",
        *CPU,
        f"hydra.run.dir={tmp_path}",
    )
    verdict = summary_of(tmp_path)["verdict"]
    assert verdict["test_accuracy"]["policy"] == summary_of(finished)["verdict"]["test_accuracy"]["policy"]
    convnet((1, 28, 28), 10).load_state_dict(load_file(tmp_path / verdict["weights"]["policy"][1]))
    assert "The policy reaches" in (tmp_path / "report.html").read_text()

    overrides = [
        "child=mlp",
        "child.epochs=1",
        "data.test_size=50",
        "executor=inline",
        f"hydra.run.dir={tmp_path / 'mlp'}",
    ]
    other = augsearch.evaluate(finished, overrides=overrides)
    assert (other.summary["data"]["train"], other.summary["data"]["test"], other.verdict["epochs"]) == (64, 50, 1)
    assert len(other.verdict["test_accuracy"]["policy"]) == 5


def test_a_new_search_never_overwrites_an_old_one(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "run")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "already holds a run" in command("search", f"hydra.run.dir={folder}", status=2).stderr
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"already holds config\.yaml"):
        search(tmp_path)


def test_a_first_round_that_all_fails_stops_with_the_cause(tmp_path):
    with pytest.raises(RunError, match=r"first round failed.*diverged"):
        search(tmp_path, "child=lenet", "child.optimizer=sgd", "child.lr=1e12")
    assert [trial["status"] for trial in lines(tmp_path / "trials.jsonl")] == ["failed"] * 4


def test_tiny_imbalanced_real_data(real_data, tmp_path):
    outcome = search(tmp_path, "data=npz", f"data.path={real_data / 'breastmnist.npz'}", sizes=["child.epochs=2"])
    assert outcome.verdict["metric"] == "balanced_accuracy"
    assert "small" in outcome.summary["sentence"]


def test_the_papers_search_wraps_each_policy_in_its_baseline_and_joins_the_best_five(tmp_path):
    overrides = ["+experiment=reduced_cifar10", "data=mnist_sample", "child=lenet", "search.finalists=5", "seed=1"]
    outcome = search(tmp_path, *overrides)
    policies = [Policy.from_dict(trial["policy"]) for trial in lines(tmp_path / "trials.jsonl")]
    assert {policy.always for policy in policies} == {Policy.preset("flip_crop").always}
    assert {(len(steps), steps[-1]) for p in policies for steps in p.sub_policies} == {(3, Step("Cutout", 1, 0.5))}
    best = np.argsort([-trial["reward"] for trial in lines(tmp_path / "trials.jsonl")], kind="stable")[:5]
    assert outcome.policy == Policy.join([policies[id] for id in best])
    assert outcome.summary["playoff"][0]["name"] != outcome.summary["winner"] == "joined"
    assert len(outcome.policy.sub_policies) == 25
