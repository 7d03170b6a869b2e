"""An image that a policy's search trained or validated on is never a test image."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import blobs, write_folder
from running import CPU, SEARCH_ONLY, TINY, search

import augsearch
from augsearch import InputError, Policy

QUICK = ["child.epochs=1"]
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1" / "run"


def splits(folder):
    return json.loads((folder / "splits.json").read_text())


def seen(folder):
    return {*splits(folder)["train"], *splits(folder)["val"]}


def evaluate(policy, folder, *overrides, **objects):
    fixed = ["executor=inline", *CPU, *QUICK, "verdict.seeds=1", f"hydra.run.dir={folder}"]
    return augsearch.evaluate(policy, overrides=[*fixed, *overrides], **objects)


def photo_run(root):
    photos = write_folder(root / "photos", 300)
    sizes = [*QUICK, "data.train_size=60", "data.val_size=30", "data.test_size=30"]
    return search(root / "run", "data=folder", f"data.path={photos}", *SEARCH_ONLY, sizes=sizes).run_dir


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return photo_run(tmp_path_factory.mktemp("photos"))


@pytest.mark.parametrize("override", ["data.test_size=150", "data.split_seed=1", "verdict.train_size=200"])
def test_other_splits_leave_them_out(override, run, tmp_path):
    evaluate(run, tmp_path, override)
    assert len(splits(tmp_path)["test"]) == (150 if "test_size" in override else 30)
    assert not seen(run) & set(splits(tmp_path)["test"])


def test_a_test_set_that_cannot_be_had_without_them_is_refused(run, tmp_path):
    with pytest.raises(InputError, match="search"):
        evaluate(run, tmp_path / "test", "data.test_size=250")


@pytest.mark.parametrize("override", ["seed=1", "child=lenet", "data.image_size=32", "verdict.train_size=200"])
def test_so_does_data_with_a_file_added(override, tmp_path):
    run = photo_run(tmp_path)
    write_folder(tmp_path / "more", 1, seed=7)
    shutil.copy(tmp_path / "more" / "ant" / "000.png", tmp_path / "photos" / "ant" / "000 new.png")
    evaluate(run / "policy.json", tmp_path / "test", override)
    assert not seen(run) & set(splits(tmp_path / "test")["test"])


@pytest.mark.parametrize("override", ["child=lenet", "data.image_size=32"])
def test_the_same_data_keeps_the_runs_own_splits(override, run, tmp_path):
    outcome = evaluate(run, tmp_path, override)
    assert splits(tmp_path) == splits(run)
    assert outcome.summary["data"]["shape"][1] == (32 if "size" in override else 12)


@pytest.mark.parametrize("form", ["folder", "object", "copy"])
def test_arrays_in_another_order_however_the_policy_is_given(form, tmp_path):
    images, labels = blobs(200, seed=3)
    found = search(tmp_path / "run", *SEARCH_ONLY, sizes=QUICK, train=(images, labels))
    copy = shutil.copy(found.run_dir / "policy.json", tmp_path)
    order = np.random.default_rng(0).permutation(200)
    policy = {"folder": found.run_dir, "object": found.policy, "copy": copy}[form]
    evaluate(policy, tmp_path / "test", train=(images[order], labels[order]))
    assert set(order[splits(tmp_path / "test")["test"]]) == set(splits(found.run_dir)["test"])


def test_a_policy_that_was_evaluated_once_is_still_guarded(run, tmp_path):
    first = evaluate(run, tmp_path / "first", "data.split_seed=1")
    evaluate(first.run_dir, tmp_path / "second", "data.split_seed=2")
    assert not seen(run) & set(splits(tmp_path / "second")["test"])


def test_a_copied_policy_asks_for_its_data(run, tmp_path):
    copy = shutil.copy(run / "policy.json", tmp_path)
    for policy in (copy, Policy.load(copy)):
        with pytest.raises(InputError, match="data=folder"):
            evaluate(policy, tmp_path / "test")
    assert not (tmp_path / "test").exists()
    assert evaluate(copy, tmp_path / "test", "data=mnist_sample", *TINY).summary["data"]["test"] == 100


def test_a_run_of_format_1_keeps_its_splits_and_is_guarded_too(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    evaluate(run, tmp_path / "same")
    assert splits(tmp_path / "same") == splits(run)
    evaluate(run, tmp_path / "more", "data.test_size=3000", "data.split_seed=5")
    assert not seen(run) & set(splits(tmp_path / "more")["test"])


def test_a_run_that_recorded_only_names_is_refused_once_they_mean_other_images(tmp_path):
    images, labels = blobs(90)
    run = search(tmp_path / "run", *SEARCH_ONLY, sizes=QUICK, train=(images, labels)).run_dir
    (run / "seen.npz").unlink()
    evaluate(run, tmp_path / "same", train=(images, labels))
    with pytest.raises(InputError, match="did not record the images"):
        evaluate(run, tmp_path / "reversed", train=(images[::-1], labels[::-1]))


def test_keys_of_the_search_are_refused_unless_they_repeat_the_runs(run, tmp_path):
    evaluate(run, tmp_path / "same", "search.trials=4", "controller=gru")
    with pytest.raises(InputError, match=r"space\.fill cannot act in `evaluate`"):
        evaluate(run, tmp_path / "other", "space.fill=128")
