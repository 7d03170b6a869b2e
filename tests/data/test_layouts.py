"""Folders as people arrange them."""

import tarfile
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loading import data_settings, loaded
from pictures import photo
from PIL import Image

from augsearch import InputError
from augsearch.data.readers import folder
from augsearch.data.source import PART_NAMES


def write(root, folders, count=4):
    """Different pictures in each of some folders, or masks where its name ends in `!`."""
    generator = np.random.default_rng(0)
    for name in folders.split():
        (root / name.rstrip("!")).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            pixels = generator.integers(256, size=(12, 12), dtype=np.uint8)
            Image.fromarray(pixels // 128 if name[-1] == "!" else pixels).save(root / name.rstrip("!") / f"{index}.png")
    return root


def pets(pattern):
    return " ".join(pattern.replace("*", name) for name in ("cat", "dog"))


def found(root, **options):
    """Each split and class that has images, and the notes."""
    source = folder.read(root, data_settings("folder", root, **options))
    pairs = zip(source.parts, source.targets.labels, strict=True)
    counts = Counter(f"{PART_NAMES[part]}:{source.targets.names[label]}" for part, label in pairs)
    assert set(counts.values()) == {4}
    return set(counts), " ".join(source.notes)


@pytest.mark.parametrize(
    "pattern",
    [
        "training_set/* test_set/*",
        "training_set/training_set/* test_set/test_set/*",
        "seg_train/seg_train/* seg_test/seg_test/*",
        "TrainData/* testset/*",
        "train/* Test-Images/*",
        "train2017/* test2017/*",
        "pets_train/* test/*",
        "train/images/* test/images/*",
        "*/train */test",
        "*/Training_set */Testing_set",
        "* */test",
        "train_* test_*",
    ],
)
def test_splits_by_any_name_and_on_either_level(pattern, tmp_path):
    assert found(write(tmp_path, pets(pattern))) == (set(pets("train:* test:*").split()), "")


@pytest.mark.parametrize(
    "folders",
    [
        *(f"{pets('train/*')} {rest}" for rest in ("test/unknown", "test/test", "test", "unlabeled/all", "test1")),
        pets("train/*/images") + " val/images",
        pets("*") + " test",
        pets("*") + " Unlabelled",
        pets("*/images") + " cat/masks!",
    ],
)
def test_what_has_no_label_is_left_out_and_reported(folders, tmp_path):
    classes, notes = found(write(tmp_path, folders))
    assert classes == {"train:cat", "train:dog"}
    assert notes.startswith("Skipped 4 ")


@pytest.mark.parametrize(
    "folders",
    [
        "freight_train/a passenger_train/b test_tube/c",
        "mask no_mask",
        "masks faces",
        "with_mask without_mask",
        "control test",
        "valid invalid blurred",
        "cat dog unknown",
    ],
)
def test_classes_that_only_sound_like_splits_or_masks(folders, tmp_path):
    assert found(write(tmp_path, folders))[0] == {"train:" + name.split("/")[0] for name in folders.split()}


@pytest.mark.parametrize(
    "folders",
    [
        "images masks!",
        "images masks",
        "img ann!",
        "a b!",
        "JPEGImages SegmentationClass! SegmentationObject!",
        "train/images train/masks! val/images val/masks!",
        "images/train images/val annotations/train! annotations/val!",
        "train trainannot! test testannot!",
        "train_images train_masks! test_images",
    ],
)
def test_images_beside_masks_are_never_classes(folders, tmp_path):
    with pytest.raises(InputError, match="segmentation data"):
        loaded("folder", write(tmp_path, folders), "classification")


def test_a_mask_beside_its_image_is_no_image(tmp_path):
    for path in list(write(tmp_path, "cat dog").rglob("*.png")):
        Image.new("L", (12, 12)).save(path.with_stem(f"{path.stem}_mask"))
    assert "Skipped 8 (masks)" in found(tmp_path)[1]
    with pytest.raises(InputError, match="segmentation data"):
        loaded("folder", tmp_path / "cat", "classification")


@pytest.mark.parametrize(("name", "classes"), [("wbc", ["0", "128", "255"]), ("membrane", ["0", "255"])])
def test_real_segmentation_data(name, classes, real_data, tmp_path):
    with tarfile.open(real_data / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    source = folder.read(tmp_path / name, data_settings("folder"))
    assert (source.task, source.targets.names) == ("segmentation", classes)


def test_a_class_called_train_with_splits_inside(tmp_path):
    classes, _ = found(write(tmp_path, "train/train train/test bus/train bus/test"))
    assert classes == {"train:train", "test:train", "train:bus", "test:bus"}


def test_an_ambiguous_layout_names_the_key_that_settles_it(tmp_path):
    write(tmp_path, "train/v1 bus/v2 car/v3")
    with pytest.raises(InputError, match=r"data\.layout=classes"):
        found(tmp_path)
    assert found(tmp_path, layout="classes")[0] == {"train:train", "train:bus", "train:car"}
    with pytest.raises(InputError, match=r"data\.layout=splits, but"):
        found(tmp_path / "bus", layout="splits")


def test_a_split_that_shares_no_class_with_training_is_refused(tmp_path):
    with pytest.raises(InputError, match="test split shares no class with training: it has cats, dogs"):
        loaded("folder", write(tmp_path, pets("train/* test/*s")))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    return write(root, " ".join(f"{pets(f'*/frames/video{n}')} cat/video{n + 6}" for n in range(6)) + " dog")


@given(st.integers(0, 999))
def test_a_subfolder_never_straddles_the_splits(videos, seed):
    data = loaded("folder", videos, split_seed=seed)
    sides = [{name.split("/")[-2] for name in part.ids} - {"dog"} for part in (data.train, data.val, data.test)]
    assert sum(map(len, sides)) == len(set().union(*sides)) == 12
    assert data.notes[0].startswith("Grouped the images by 12 subfolders")


def test_too_few_subfolders_are_pooled_and_reported(videos, tmp_path):
    data = loaded("folder", write(tmp_path, pets("*/day */night")))
    assert data.train.groups is None
    assert data.notes == ["The subfolders of cat, dog are not kept together: a class needs 3 to be split by them"]
    assert loaded("folder", videos, subfolders="pooled").train.groups is None
    with pytest.raises(InputError, match="have no subfolders"):
        loaded("folder", tmp_path / "cat", subfolders="pooled")


@pytest.mark.parametrize("target", ["nowhere.png", "link.png", "0.png/inside"])
def test_a_broken_link_is_skipped_like_any_unreadable_file(target, tmp_path):
    (write(tmp_path, "cat dog") / "cat" / "link.png").symlink_to(target)
    assert loaded("folder", tmp_path).notes[0].startswith("Skipped 1 unreadable: cat/link.png")


def test_one_odd_image_does_not_change_the_shape(tmp_path):
    for index in range(12):
        (tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        pixels = photo(1, 32, 1000 if index else 999, index).numpy()[0]
        Image.fromarray(pixels).save(tmp_path / "ab"[index % 2] / f"{index}.png")
    assert loaded("folder", tmp_path).shape == (1, 11, 358)


def test_images_that_are_left_undrawn_are_counted(tmp_path):
    data = loaded("folder", write(tmp_path, "cat dog", 10), train_size=4, val_size=4, test_size=4)
    assert data.notes == ["Left 8 of 20 images undrawn: cat (4), dog (4). data.train_size draws more"]


@pytest.mark.parametrize("blocked", ["cache", "cache/images/lock/file"])
def test_a_cache_that_cannot_be_written_names_its_variable(blocked, tmp_path, monkeypatch):
    (tmp_path / blocked).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / blocked).touch()  # which stops even root
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))
    with pytest.raises(InputError, match="AUGSEARCH_CACHE"):
        loaded("folder", write(tmp_path / "photos", "cat dog"))
