import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loading import data_settings, loaded, sizes
from pictures import blobs
from PIL import Image
from scenes import CHANGES, changed, from_pairs, save, scenes, straddling, with_copies
from torch import tensor
from torch.utils.data import TensorDataset

from augsearch import InputError
from augsearch.data import matching
from augsearch.data.load import load
from augsearch.data.readers import objects
from augsearch.data.signatures import describe
from augsearch.data.source import TEST, TRAIN, VAL


def draws(split):
    return len(split) if split.groups is None else len(set(split.groups))


@pytest.mark.parametrize("change", CHANGES)
def test_changed_files_stay_with_their_original_and_count_as_one_draw(change, tmp_path):
    for row, (image, label) in enumerate(zip(*scenes(45, side=32), strict=True)):
        save(image, tmp_path / str(label) / f"{row}.png")
        save(CHANGES[change](Image.fromarray(image)), tmp_path / str(label) / f"{row + 100}.png")
    data = loaded("folder", tmp_path)
    assert not straddling(data, lambda name: int(name[2:-4]) % 100)
    assert (sizes(data), draws(data.test)) == ([54, 18, 18], 9)
    assert len(data.notes) == 1
    assert data.notes[0].startswith("Grouped 45 with another image, to keep them in one split (near-copies by content)")


@pytest.mark.parametrize("channels", [1, 2, 3, 6])
@pytest.mark.parametrize(("kind", "gain"), [("u1", 1), ("u2", 200), ("f4", 1e-3), ("f8", -1e6)])
def test_arrays_of_any_channels_and_depth(channels, kind, gain):
    images, labels = with_copies(30, channels=channels)
    data = from_pairs(((images * float(gain)).astype(kind)[:, :20], labels))
    assert not straddling(data, lambda row: row % 30)
    assert (sizes(data), draws(data.test)) == ([54, 18, 18], 6)


def test_a_dataset():
    dataset = TensorDataset(*map(tensor, with_copies(30)))
    data = load(objects.read({TRAIN: dataset}, data_settings()), data_settings())
    assert (straddling(data, lambda row: row % 30), draws(data.test)) == (set(), 6)


def test_a_large_set_full_of_copies_is_grouped_before_it_is_split():
    data = from_pairs(with_copies(2000, side=16, channels=1))
    assert not straddling(data, lambda row: row % 2000)
    assert (sizes(data), draws(data.test)) == ([3600, 1200, 1200], 400)


def test_a_set_too_large_to_read_whole_passes_over_copies_and_keeps_its_test_set():
    pair = with_copies(5100, side=16, channels=1)
    options = {"test_size": 1000, "val_size": 300}
    data = from_pairs(pair, train_size=500, final=900, **options)
    assert not straddling(data, lambda row: row % 5100)
    assert (sizes(data), len(data.final_train)) == ([500, 300, 1000], 900)
    assert set(data.train.ids) < set(data.final_train.ids)
    assert draws(data.test) == len({row % 5100 for row in data.test.ids}) < 1000
    other = from_pairs(pair, train_size=2000, image_size=8, **options)
    assert (other.test.ids, other.test.groups.tolist()) == (data.test.ids, data.test.groups.tolist())


def test_the_size_that_the_net_sees_changes_no_split():
    first, *others = (from_pairs(with_copies(40), image_size=side) for side in (None, 4, 70))
    for other in others:
        assert (other.train.ids, other.val.ids, other.test.ids) == (first.train.ids, first.val.ids, first.test.ids)


@pytest.mark.parametrize("count", [30, 6000])
def test_near_copies_leave_the_users_validation_and_test_splits(count):
    pairs = {TRAIN: scenes(count), VAL: scenes(30, seed=1), TEST: scenes(30, seed=2)}
    pairs[TEST][0][3], pairs[VAL][0][6] = changed(pairs[TRAIN][0][[0, 3]])
    pairs[VAL][0][9] = changed(pairs[TEST][0])[12]
    data = from_pairs(pairs, train_size=30)
    assert sizes(data) == [30, 28, 29]
    assert data.notes[:2] == [
        "Dropped 1 from the test set (copies of an image in another split): test/3 = train/0",
        "Dropped 2 from validation (copies of an image in another split): val/6 = train/3, val/9 = test/12",
    ]


def test_one_image_under_two_labels_is_reported():
    images, labels = scenes(30)
    images[4] = changed(images)[0]
    assert from_pairs((images, labels)).notes[-1] == "One image under two labels (1 found): 4 ('1') = 0 ('0')"


@pytest.mark.parametrize("side", [4, 8, 12])
@pytest.mark.parametrize("channels", [1, 3])
def test_small_noise_images_are_all_different(side, channels):
    images, labels = blobs(3000, side=side)
    data = from_pairs((images[..., :channels], labels))
    assert (data.notes, data.test.groups) == ([], None)


def test_plain_colours_are_copies_only_if_equal():
    levels = np.append(np.arange(60), 0).astype(np.uint8)
    data = from_pairs((np.tile(levels[:, None, None], (1, 16, 16)), levels % 3))
    assert data.notes == ["Grouped 1 with another image, to keep them in one split (identical): 60 = 0"]


def test_one_shape_in_two_colours_is_two_pictures():
    shapes = scenes(30, channels=1)[0]
    images = np.concatenate([shapes * np.uint8(colour) for colour in ([1, 0, 0], [0, 1, 0])])
    assert from_pairs((images, np.arange(60) // 30)).notes == []


def fixed_camera(count, spot):
    """One scene, with a small spot of its own in each image."""
    images = scenes(1, side=32)[0].repeat(count, 0)
    for row, image in enumerate(images):
        top, left = 3 * (row // 10), 3 * (row % 10)
        image[top : top + 2, left : left + 2] += spot
    return images


def test_different_things_before_a_fixed_camera_are_not_copies():
    data = from_pairs((fixed_camera(90, 30), np.arange(90) % 2))
    assert (sizes(data), data.notes) == ([54, 18, 18], [])


@pytest.mark.parametrize("noise", [1, 3, 8])
def test_frames_that_differ_only_by_sensor_noise_can_be_split_if_their_labels_differ(noise):
    frames = scenes(1, side=32)[0] + np.random.default_rng(0).normal(0, noise, (300, 32, 32, 3))
    assert sizes(from_pairs((frames.clip(0, 255).astype(np.uint8), np.arange(300) % 2))) == [180, 60, 60]


def test_a_class_of_look_alikes_names_the_way_out():
    pair = np.concatenate([fixed_camera(30, 10), scenes(30, side=32, seed=1)[0]]), np.arange(60) // 30
    with pytest.raises(InputError, match=r"class '0' \(1\).*data.near_copies=false"):
        from_pairs(pair)
    assert sizes(from_pairs(pair, near_copies=False)) == [36, 12, 12]


def test_a_chain_is_cut_and_neighbours_still_never_straddle():
    keys = scenes(21, seed=1)[0].astype(float)
    steps = np.linspace(0, 1, 20, endpoint=False)[:, None, None, None]
    frames = np.concatenate([keys[key] * (1 - steps) + keys[key + 1] * steps for key in range(20)]).astype(np.uint8)
    others = scenes(2000)[0]
    data = from_pairs((np.concatenate([frames, others]), np.arange(2400) % 2))
    splits = data.train, data.val, data.test
    side = {row: number for number, split in enumerate(splits) for row in split.ids if row < 400}
    assert set(side.values()) == {0, 1, 2}
    assert 200 < len(side) < 400
    assert all(side.get(row + 1, number) == number for row, number in side.items())


def test_look_alikes_do_not_chain_groups_into_one():
    images, labels = scenes(300)
    images[29:-1:30] = changed(images[30::30])
    data = from_pairs((images, labels), groups=np.arange(300) // 30)
    assert not straddling(data, lambda row: row // 30)
    assert not straddling(data, lambda row: (row + 1) // 2)
    assert (len(data.test), draws(data.test)) == (60, 2)


@pytest.mark.parametrize("seed", range(3))
def test_thousands_of_copies_of_one_image_are_never_held_out(seed):
    images, labels = scenes(2300, side=16, channels=1)
    images[300:], labels[300:] = images[0], 0
    images[1500:] ^= np.random.default_rng(0).integers(2, size=images[1500:].shape, dtype=np.uint8)
    data = from_pairs((images, labels), split_seed=seed, test_size=60, val_size=60)
    assert all(0 < row < 300 for row in data.val.ids + data.test.ids)


@settings(max_examples=10)
@given(seed=st.integers(0, 999))
def test_a_match_depends_on_the_two_images_alone(seed):
    generator = np.random.default_rng(seed)
    images = scenes(20, side=12, channels=1, seed=seed)[0][generator.integers(20, size=1100)]
    signatures = describe(list((images + generator.normal(0, 6, images.shape)).transpose(0, 3, 1, 2)))
    signatures.radii[:] = generator.uniform(0, 0.15, 1100)

    def found(rows):
        tiles = matching.pairs(signatures[rows])
        return {frozenset(pair) for a, b in tiles for pair in zip(rows[a].tolist(), rows[b].tolist(), strict=True)}

    subset = generator.permutation(1100)[:200]
    members = set(subset.tolist())
    assert found(subset) == {pair for pair in found(np.arange(1100)) if pair <= members} != set()


def test_under_one_in_a_hundred_real_digits_is_grouped():
    data = loaded("mnist_sample")
    grouped = [split.groups for split in (data.train, data.val, data.test) if split.groups is not None]
    counts = np.unique(np.concatenate(grouped), return_counts=True)[1]
    assert counts[counts > 1].sum() < 50
