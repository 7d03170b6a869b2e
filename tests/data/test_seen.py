import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loading import data_settings, loaded, sizes
from pictures import blobs
from scenes import changed, from_pairs, save, scenes, with_copies

from augsearch import InputError
from augsearch.data.dataset import StoredSplits
from augsearch.data.load import load
from augsearch.data.readers.choose import read
from augsearch.data.seen import Seen
from augsearch.data.source import TEST, TRAIN
from augsearch.policy.scale import Scale

OLD_RUN = Path(__file__).parents[1] / "fixtures" / "format1" / "run"
PAIR = scenes(300)
FEW = {"train_size": 60, "val_size": 30}


def ids(data):
    return {name: getattr(data, name).ids for name in ("train", "val", "test", "final_train")}


def searched(data):
    return {*data.train.ids, *data.val.ids, *data.final_train.ids}


@pytest.mark.parametrize("photos", [60, 5100])
@settings(max_examples=4)
@given(seed=st.integers(0, 99), grouped=st.booleans(), test_size=st.sampled_from([None, 20]))
def test_the_same_source_and_settings_give_the_runs_own_splits(photos, seed, grouped, test_size):
    pair = with_copies(photos, side=12, channels=1, seed=seed)
    groups = np.arange(3 * photos) // 2 if grouped else None
    options = {"split_seed": seed, "test_size": test_size, "groups": groups, "final": 45, "train_size": 30}
    run = from_pairs(pair, **options)
    again = from_pairs(pair, seen=run.seen, **options)
    assert (ids(again), again.fingerprint, again.notes) == (ids(run), run.fingerprint, run.notes)


@pytest.mark.parametrize("options", [{"test_size": 150}, {"split_seed": 1}, {"split_seed": 2, "image_size": 8}])
@pytest.mark.parametrize("pair", [PAIR, blobs(300, side=4), scenes(5100, side=12)])
def test_another_test_set_is_drawn_from_the_other_images(pair, options):
    run = from_pairs(pair, final=90, test_size=60, **FEW)
    options = {"test_size": 60} | FEW | options
    data = from_pairs(pair, seen=run.seen, **options)
    assert len(data.test) == options["test_size"]
    assert not set(data.test.ids) & searched(run)


def test_when_the_search_used_all_others_only_its_own_test_images_are_left():
    run = from_pairs(PAIR)
    data = from_pairs(PAIR, seen=run.seen, split_seed=1, test_size=60)
    assert data.test.ids == run.test.ids
    assert data.notes == ["The test set is drawn only from images that the search did not see."]
    with pytest.raises(InputError, match=r"data.test_size=150, but only 60 images are left.*search trained"):
        from_pairs(PAIR, seen=run.seen, test_size=150)
    rows = sorted(searched(run))
    with pytest.raises(InputError, match="Fewer than two images are left to test on"):
        from_pairs((PAIR[0][rows], PAIR[1][rows]), seen=run.seen)


@pytest.mark.parametrize(
    ("change", "options"),
    [(np.copy, {}), (changed, {}), (lambda images: images / 255, {}), (changed, {"near_copies": False})],
)
def test_images_are_known_from_a_folder_in_arrays_of_any_order(change, options, tmp_path):
    images, labels = scenes(91, side=100)
    for row in range(90):
        save(images[row], tmp_path / str(labels[row]) / f"{row}.jpg")
    run = loaded("folder", tmp_path, image_size=16)
    order = np.random.default_rng(0).permutation(91)
    data = from_pairs((change(images[order]), labels[order]), seen=run.seen, **options)
    assert len(data.test) == 18
    assert set(order[data.test.ids]) <= {90, *(int(Path(name).stem) for name in run.test.ids)}


def test_plain_images_are_known_at_another_size():
    levels = np.arange(60, dtype=np.uint8)
    small, large = ((np.tile(levels[:, None, None], (1, side, side)), levels % 3) for side in (8, 20))
    run = from_pairs(small)
    assert from_pairs(large, seen=run.seen, split_seed=1).test.ids == run.test.ids


@pytest.mark.parametrize("count", [600, 5100])
def test_no_test_image_shares_a_group_with_a_seen_one(count):
    pair, groups = scenes(count, side=12), np.arange(count) // 4
    run = from_pairs(pair, **FEW)
    data = from_pairs(pair, groups, seen=run.seen, test_size=150, val_size=30, train_size=30)
    assert len(data.test) == 150
    assert not set(groups[data.test.ids]) & set(groups[list(searched(run))])


def test_the_users_test_split_loses_seen_images():
    run, test = from_pairs(PAIR), scenes(30, seed=1)
    test[0][5], test[0][7] = PAIR[0][run.train.ids[0]], changed(PAIR[0])[run.val.ids[0]]
    data = from_pairs({TRAIN: scenes(60, seed=2), TEST: test}, seen=run.seen, test_size=30)
    assert len(data.test) == 28
    assert data.notes == [
        "Dropped 2 from the test set (the search saw them, or their copies or groups): test/5, test/7"
    ]


def test_unrelated_data_is_unaffected():
    other = scenes(300, seed=1)
    assert from_pairs(other, seen=from_pairs(PAIR).seen).fingerprint == from_pairs(other).fingerprint


def test_the_union_survives_a_file(tmp_path):
    first, second = (from_pairs(PAIR, split_seed=seed, **FEW) for seed in (0, 1))
    np.savez(tmp_path / "seen.npz", **(first.seen | second.seen).arrays())
    with np.load(tmp_path / "seen.npz", allow_pickle=False) as file:
        both = Seen.from_arrays(file)
    expected = searched(first) | searched(second)
    assert len(both) == len(expected)
    assert (tmp_path / "seen.npz").stat().st_size < 150 * len(both) + 2000
    assert set(from_pairs(PAIR, seen=both, test_size=300 - len(both)).test.ids) == set(range(300)) - expected


@pytest.mark.parametrize("change", [{"signature_format": np.array(2)}, {"codes": np.zeros(3)}])
def test_a_record_that_cannot_be_compared_is_refused(change):
    with pytest.raises(InputError, match="damaged, or from a newer"):
        Seen.from_arrays(from_pairs(PAIR).seen.arrays() | change)


def test_a_run_of_the_first_format_gets_its_splits_and_fingerprint():
    record, splits = (json.loads((OLD_RUN / name).read_text()) for name in ("run.json", "splits.json"))
    stored = StoredSplits(splits, tuple(record["data"]["shape"]), record["scale"])
    data = load(read(data_settings()), data_settings(), stored=stored)
    assert data.fingerprint == record["fingerprints"]["data"]["digest"]
    assert (data.test.ids, data.final_train is data.train, len(data.seen)) == (splits["test"], True, 114)


def test_stored_splits_are_kept_whatever_the_settings_and_their_leaks_are_told():
    images, labels = with_copies(30)
    splits = {"train": [2, 1, 0], "val": [3, 4, 5], "test": [30, 6, 36, 7, 8, 63], "final_train": [0, 1, 2, 9]}
    stored = StoredSplits(splits, (3, 10, 12), Scale(0, 510, False))
    data = from_pairs((images.astype("u2"), labels), stored=stored, image_size=32, test_size=50)
    assert (ids(data), data.shape, data.scale, sizes(data)) == (splits, (3, 10, 12), stored.scale, [3, 3, 6])
    assert data.train.images.max() <= 100
    assert data.test.groups.tolist() == [0, 6, 6, 7, 8, 3]
    assert data.notes[0].startswith("2 of this run's 6 test images have a copy")
    assert "30, 63" in data.notes[0]


def test_stored_splits_say_when_the_data_has_changed(tmp_path):
    for row, (image, label) in enumerate(zip(*scenes(30), strict=True)):
        save(image, tmp_path / str(label) / f"{row}.png")
    run, options = loaded("folder", tmp_path), data_settings("folder", tmp_path)
    with pytest.raises(InputError, match="data has changed: its images have 3 channels, not 1"):
        load(read(options), options, stored=StoredSplits(ids(run), (1, 24, 24), None))
    lost = tmp_path / run.val.ids[0]
    for spoil, cause in ((lambda: lost.write_text("text"), "unreadable"), (lost.unlink, "missing")):
        spoil()
        with pytest.raises(InputError, match=f"data has changed.*{cause}: {run.val.ids[0]}"):
            load(read(options), options, stored=StoredSplits(ids(run), run.shape, None))
