import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loading import data_settings, loaded, sizes
from pictures import blobs

from augsearch import InputError
from augsearch.data.arrays import from_arrays
from augsearch.data.load import load
from augsearch.data.source import TEST, TRAIN, VAL


def split(images, labels, groups=None, final=None, **options):
    source = from_arrays({TRAIN: (images, labels)})
    source.groups = groups
    return load(source, data_settings(**options), final)


@given(st.lists(st.integers(3, 80), min_size=2, max_size=6), st.integers(0, 9))
def test_small_sets_are_used_whole_stratified_and_disjoint(counts, seed):
    labels = np.repeat(np.arange(len(counts)), counts)
    data = split(blobs(len(labels), side=4)[0], labels, split_seed=seed)
    assert sorted(data.train.ids + data.val.ids + data.test.ids) == list(range(len(labels)))
    for part in (data.train, data.val, data.test):
        assert np.array_equal(part.labels, labels[part.ids])
        assert np.bincount(part.labels, minlength=len(counts)).min() >= 1
    assert np.abs(np.bincount(data.test.labels) - np.array(counts) / 5).max() <= max(2, len(counts) - 1)


@pytest.mark.parametrize("count", [300, 6000])
def test_only_the_split_seed_and_its_own_size_change_the_test_set(count):
    images, labels = blobs(count, side=4)
    tests = [
        split(images, labels, **options).test.ids
        for options in ({}, {"train_size": 30}, {"val_size": 9, "image_size": 8}, {"final": 99}, {"split_seed": 1})
    ]
    assert tests[0] == tests[1] == tests[2] == tests[3] != tests[4]


def test_the_final_training_set_extends_the_searchs():
    data = split(*blobs(300, side=4), train_size=30, final=120)
    assert (len(data.train), len(data.final_train)) == (30, 120)
    assert set(data.train.ids) < set(data.final_train.ids)
    assert not set(data.final_train.ids) & {*data.val.ids, *data.test.ids}


@pytest.mark.parametrize("count", [200, 6000])
@given(seed=st.integers(0, 3))
def test_copies_and_groups_never_straddle(count, seed):
    generator = np.random.default_rng(seed)
    images, labels = blobs(count, side=4)
    twins = generator.integers(count, size=(2, count // 20))
    images[twins[0]] = images[twins[1]]
    data = split(images, labels, generator.integers(count // 4, size=count), split_seed=seed)
    parts = data.train, data.val, data.test
    for members in ([set(part.groups) for part in parts], [{i.tobytes() for i in part.images} for part in parts]):
        assert sum(map(len, members)) == len(set().union(*members))
    assert count > 5000 or sum(sizes(data)) == count


def test_the_users_splits_are_never_pooled_and_their_copies_leave_the_held_out_side():
    pairs = {part: blobs(30, seed=part) for part in (TRAIN, VAL, TEST)}
    pairs[TEST][0][4], pairs[VAL][0][7] = pairs[TRAIN][0][1], pairs[TRAIN][0][2]
    data = load(from_arrays(pairs), data_settings())
    assert sizes(data) == [30, 29, 29]
    assert "test/4" in data.notes[0]
    assert "val/7" in data.notes[1]
    with pytest.raises(InputError, match=r"data.train_size=40, but only 30"):
        load(from_arrays(pairs), data_settings(train_size=40))


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ([0] * 20, {}, "at least two classes"),
        ([0] * 18 + [1] * 2, {}, r"class '1' \(2\).*at least 3"),
        ([0, 1, 2, 3] * 5, {"val_size": 3}, "too small for 4 classes"),
        ([0, 1] * 10, {"image_size": 4096, "max_gigabytes": 0.5}, "data.max_gigabytes"),
    ],
)
def test_what_cannot_be_split_says_why(labels, options, cause):
    with pytest.raises(InputError, match=cause):
        split(blobs(20)[0], np.array(labels), **options)


def test_the_bundled_digits():
    data = loaded("mnist_sample", train_size=1000, test_size=2000)
    assert (sizes(data), data.shape, data.classes) == ([1000, 2000, 2000], (1, 28, 28), list("0123456789"))
    assert set(np.bincount(data.train.labels)) == {100}


@given(seed=st.integers(0, 99))
def test_whole_groups_for_validation_leave_the_training_size(seed):
    images, labels = blobs(300, side=4)
    data = split(images, labels, np.arange(300) // 7, train_size=100, split_seed=seed)
    assert len(data.train) == 100
    assert len(data.val) >= 300 - 100 - len(data.test) - 6
