"""The scale of deep images, the levels that it leaves, and the size that images get."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from loading import data_settings, loaded
from pictures import photo
from PIL import Image
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from augsearch import InputError
from augsearch.data import levels
from augsearch.data.load import load
from augsearch.data.readers import objects
from augsearch.data.resize import resized
from augsearch.data.shape import common_size
from augsearch.data.source import TEST, TRAIN

PICTURES = np.stack([photo(1, seed=seed).numpy()[0] for seed in range(30)])
UNIT, LABELS = (PICTURES - 10) / 230, np.arange(30) % 2
HOLES = np.random.default_rng(0).random(UNIT.shape) < 0.03


def from_objects(train, test=None, **options):
    settings = data_settings(**options)
    return load(objects.read({TRAIN: train} | ({TEST: test} if test else {}), settings), settings)


def write_files(root, images, suffix, save):
    for index, image in enumerate(images):
        (root / "ab"[index % 2]).mkdir(exist_ok=True)
        save(root / "ab"[index % 2] / f"{index:02}{suffix}", image)
    return root


@pytest.mark.parametrize("side", [None, 16])
@pytest.mark.parametrize(
    ("top", "kind", "fill"),
    [
        *((0.6, "f4", fill) for fill in (-9999, -999, -100, 9999, 1e6, 9.97e36, np.finfo("f4").min)),
        (0.6, "f8", np.finfo("f8").min),
        (10000, "i2", -9999),
        (4000, "i2", -32768),
        (10000, "u2", 65535),
    ],
)
def test_the_scale_is_fitted_without_the_no_data_value(top, kind, fill, side):
    clean = (UNIT * top).astype(kind)
    expected = from_objects((clean, LABELS), image_size=side)
    data = from_objects((np.where(HOLES, fill, clean).astype(kind), LABELS), image_size=side)
    assert (data.scale.low, data.scale.high) == pytest.approx((expected.scale.low, expected.scale.high), abs=top / 50)
    differences = np.abs(data.train.images - expected.train.images.astype(int))
    assert np.mean(differences > 5) < (0.005 if side else 0.04)


@pytest.mark.parametrize(("fill", "declared"), [(-9999, False), (-1, True), (np.nan, True)])
def test_no_data_in_files(fill, declared, tmp_path):
    images = (UNIT * 0.6).astype("f4")
    images[:, :8, :8] = fill
    tags = [(42113, "s", 0, str(fill))] * declared
    write_files(tmp_path, images, ".tif", lambda path, image: tifffile.imwrite(path, image, extratags=tags))
    data = loaded("folder", tmp_path, image_size=16)
    assert (data.scale.low, data.scale.high) == (0, 1)
    assert not data.train.images[..., :4, :4].any()
    assert len(np.unique(data.train.images)) > 140


def test_zero_is_no_data_where_it_is_rare_and_else_a_background():
    kelvin = 280 + 30 * UNIT
    assert from_objects((kelvin * ~HOLES, LABELS)).scale.low == 280
    assert from_objects((kelvin * (UNIT > 0.6), LABELS)).scale.low == 0


def test_no_data_in_a_dataset_is_not_taken_for_normalisation():
    scale = from_objects(list(zip(np.where(HOLES, -9999, UNIT * 0.6), LABELS, strict=True))).scale
    assert (scale.low, scale.high) == (0, 1)


@given(st.integers(0, 99), st.floats(-1e4, 1e4), st.floats(1, 1e4))
def test_ordinary_values_are_never_taken_for_no_data(seed, offset, spread):
    image = (np.random.default_rng(seed).normal(offset, spread, (1, 16, 16))).astype("f4")
    image[0, :4, :4] = offset + 100 * spread  # a bright object
    assert np.array_equal(resized(image, (8, 8))[0], Image.fromarray(image[0]).resize((8, 8), Image.BILINEAR))
    assert levels.fit_scale([image], floats=False).high == image.max()


@pytest.mark.parametrize(
    ("train", "test", "name"),
    [
        (UNIT * 255, UNIT, "test"),
        (UNIT, UNIT * 255, "test"),
        (UNIT, UNIT * 255 + 0.001, "test"),
        ((UNIT * 65535).astype("u2"), (UNIT * 4095).astype("u2"), "test"),
        (PICTURES // 64, PICTURES, "training"),
    ],
)
def test_splits_in_different_units_stop_the_run(train, test, name):
    with pytest.raises(InputError, match=f"The {name} images have lost nearly all their levels.*same units"):
        from_objects((train[:20], LABELS[:20]), (test[20:], LABELS[20:]))


def test_a_scale_that_leaves_a_few_levels_stops_the_run():
    with pytest.raises(InputError, match=r"training images have lost nearly all their levels.*outlying"):
        from_objects((UNIT + HOLES * 5000, LABELS))


@pytest.mark.parametrize("images", [(UNIT > 0.5).astype("u1"), UNIT > 0.5, UNIT**12 * 4000, HOLES * UNIT * 900])
def test_images_that_have_few_or_sparse_levels_by_nature_pass(images):
    assert from_objects((images, LABELS)).shape == (1, 32, 32)


@pytest.mark.parametrize("transform", [None, v2.Compose([v2.PILToTensor(), v2.Resize(16)])])
def test_a_dataset_that_clips_deep_files_stops_the_run(transform, tmp_path):
    write_files(tmp_path, (UNIT * 4095).astype("u2"), ".png", lambda path, image: Image.fromarray(image).save(path))
    with pytest.raises(InputError, match=r"lost nearly all their levels.*ImageFolder.*data=folder"):
        from_objects(ImageFolder(tmp_path, transform))
    assert from_objects(ImageFolder(tmp_path, loader=lambda path: Image.open(path).copy())).scale.high == 4095
    with pytest.raises(InputError, match=r"lost nearly all their levels.*white"):
        from_objects([(Image.fromarray(image * np.uint16(257)).convert("L"), 0) for image in PICTURES])


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([(32, 1000)] * 20 + [(32, 999)], (11, 358)),
        ([(32, 48)] * 20 + [(500, 500)], (32, 48)),
        ([(32, width) for width in range(990, 1011)], (11, 358)),
        ([(16, width) for width in range(40, 161, 10)], (16, 100)),
        ([(240, 320), (320, 240), (333, 500), (500, 375)], (64, 64)),
        ([(28, 28), (30, 29), (31, 32)], (30, 30)),
    ],
)
def test_the_typical_shape_is_kept(sizes, expected):
    assert common_size([(3, *size) for size in sizes], None) == expected
