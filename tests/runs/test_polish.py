"""The stages after the play-off, and what a default run does to spend less."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
import torch
from running import SEARCH_ONLY, lines, results, search

import augsearch
from augsearch import InputError, Policy
from augsearch.policy.extras import Mix, View
from augsearch.policy.recipes import FIXED_RECIPES

POLISH = ["search.simplify=true", "search.extras=[mix,views]"]
SIZES = ["data.train_size=480", "data.val_size=160", "data.test_size=400", "child.epochs=14"]


@pytest.fixture(scope="module")
def polished(tmp_path_factory):
    overrides = ["search.trials=16", "controller.m=16", "search.recipes=false", "child.lr=0.02"]
    return search(tmp_path_factory.mktemp("polished") / "run", *POLISH, *overrides, sizes=SIZES)


def test_the_policy_is_one_short_list_and_the_report_gives_each_steps_worth(polished):
    steps = [str(step) for step in polished.policy.steps()]
    assert 0 < len(steps) <= 12
    assert not polished.policy.sub_policies
    assert [row["step"] for row in polished.summary["steps"]] == steps
    assert all(row["interval"][0] < row["difference"] < row["interval"][1] for row in polished.summary["steps"])
    table = (polished.run_dir / "report.html").read_text().partition('id="steps"')[2].partition("</table>")[0]
    assert all(step in table for step in steps)


def test_trials_are_cheaper_but_every_recipe_trains_in_full_and_folds_rotate(polished):
    plan = json.loads((polished.run_dir / "run.json").read_text())["plan"]
    assert (plan["trial_training"], plan["folds"]) == ("each on 230 images of 28x28 for 14 epochs", 4)
    in_full = {line["name"] for line in lines(polished.run_dir / "retrains.jsonl") if line["stage"] == "playoff"}
    assert in_full >= set(FIXED_RECIPES)
    trained = [line for line in lines(polished.run_dir / "retrains.jsonl") if line["seconds"]]
    assert len(trained) + 16 <= sum(plan["children"].values())


def test_a_run_cut_short_after_the_playoff_ends_the_same(polished, tmp_path):
    folder = shutil.copytree(polished.run_dir, tmp_path / "run")
    kept = (folder / "retrains.jsonl").read_text().splitlines(keepends=True)
    last = max(number for number, line in enumerate(kept) if '"extras' in line)
    (folder / "retrains.jsonl").write_text("".join(kept[:last]))
    for name in ("summary.json", "policy.json"):
        (folder / name).unlink()
    augsearch.resume(folder)
    assert results(folder) == results(polished.run_dir)


EXTRAS = dataclasses.replace(Policy.preset("crop"), mix=Mix("mixup", 1), views=(View(mirror=True),))
SMALL = ["data=mnist_sample", "data.train_size=200", "data.val_size=100", "data.test_size=300", "child.epochs=8"]


def evaluate(policy, folder, *overrides, **objects):
    fixed = [*SMALL, "executor=inline", "verdict.seeds=3", "verdict.rivals=[none]", f"hydra.run.dir={folder}"]
    return augsearch.evaluate(policy, overrides=[*fixed, *overrides], **objects)


def test_each_extra_has_its_row_and_its_line_and_the_headline_is_the_plain_policys(tmp_path, capsys):
    whole = evaluate(EXTRAS, tmp_path / "whole")
    printed = capsys.readouterr().out
    rows = whole.verdict.pop("extras")
    assert whole.verdict == evaluate(EXTRAS.plain, tmp_path / "plain").verdict
    assert list(rows) == ["mix", "views", "mix and views"]
    assert rows["views"]["interval"][1] < 0  # digits must not be mirrored
    alone = np.mean(whole.verdict["test_scores"]["policy"])
    assert all(np.mean(row["test_scores"]) - alone == pytest.approx(row["difference"]) for row in rows.values())
    assert len(lines(whole.run_dir / "retrains.jsonl")) == 3 * 5

    names = {"augsearch": augsearch}
    exec("\n".join(line.strip() for line in printed.partition("Use it:")[2].splitlines()), names)
    images = names["transform"](torch.zeros(4, 1, 28, 28))
    assert names["mix"](images, torch.arange(4))[1].shape == (4, 10)
    assert names["views"](images).shape == (2, 4, 1, 28, 28)
    page = (whole.run_dir / "report.html").read_text()
    assert all(text in page for text in ("policy with mix and views", "PolicyMix(", "PolicyViews("))


def test_a_child_with_its_own_loss_says_that_it_cannot_mix(tmp_path, capsys):
    own_loss = "child.loss={_target_:torch.nn.NLLLoss}"
    assert list(evaluate(EXTRAS, tmp_path / "loss", "child.epochs=1", own_loss).verdict["extras"]) == ["views"]
    assert "cannot use the policy's mix" in capsys.readouterr().out
    with pytest.raises(InputError, match=r"search\.extras cannot act with mix"):
        search(tmp_path / "asked", own_loss, "search.extras=[mix]")


def test_the_papers_space_keeps_its_form(tmp_path):
    outcome = search(tmp_path, "search.simplify=true", "space=autoaugment", "search.recipes=false")
    assert {len(steps) for steps in outcome.policy.sub_policies} == {2}
    assert not outcome.policy.always


def test_trials_on_few_images_take_turns_on_folds_whose_ease_is_taken_out(tmp_path):
    sizes = ["data.train_size=90", "data.val_size=30", "data.test_size=30", "child.epochs=4", "child.batch_size=32"]
    overrides = ["search.trials=64", "controller=random", "controller.warm_start=true", *SEARCH_ONLY]
    outcome = search(tmp_path, *overrides, sizes=sizes)
    trials = lines(tmp_path / "trials.jsonl")
    assert [trial["fold"] for trial in trials] == [0, 1, 2, 3] * 16
    plain = np.array([line["reward"] for line in lines(tmp_path / "retrains.jsonl")]).reshape(4, 3).mean(1)
    assert [trial["fold_offset"] for trial in trials[:4]] == pytest.approx(plain - plain.mean())
    best = max(trials, key=lambda trial: trial["reward"] - trial["fold_offset"])
    assert outcome.policy == Policy.from_dict(best["policy"])


def test_the_users_own_validation_split_is_never_mixed_with_training_unasked(tmp_path):
    with np.load(augsearch.__path__[0] + "/data/sample/mnist_5k.npz") as digits:
        train, val = (
            (digits["images"][start::step], digits["labels"][start::step]) for start, step in [(0, 10), (1, 50)]
        )

    def folds(*overrides, **data):
        return search(tmp_path, "search.dry_run=true", *overrides, sizes=[], train=train, **data).summary["plan"][
            "folds"
        ]

    assert (folds(), folds(val=val), folds("search.folds=true", val=val), folds("search.folds=false")) == (4, 1, 5, 1)
    with pytest.raises(InputError, match=r"search\.folds=true"):
        folds("search.folds=true", "data.train_size=50")
