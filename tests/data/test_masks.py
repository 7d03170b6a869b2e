"""Segmentation data: where the masks are, and what their values mean."""

import numpy as np
import pytest
import torch
from loading import data_settings, loaded, sizes
from PIL import Image, ImageFilter
from scenes import save, scenes
from torch.utils.data import TensorDataset

from augsearch import InputError
from augsearch.config.schema.data import Columns
from augsearch.data.dataset import IGNORED
from augsearch.data.load import load
from augsearch.data.readers import objects
from augsearch.data.readers.choose import read
from augsearch.data.source import TRAIN

IMAGES = scenes(12, side=40)[0][:, :32]
MASKS = np.zeros((12, 32, 40), np.uint8)
for index, mask in enumerate(MASKS):
    mask[2:14, index : index + 14] = 1
    mask[index + 6 : 30, 28:38] = 2
COLOURS = np.array([[0, 0, 0], [0, 128, 0], [128, 0, 0]], np.uint8)


def write(root, image="images/{n}.png", mask="masks/{n}.png", masks=MASKS, images=IMAGES):
    for row, (pixels, values) in enumerate(zip(images, masks, strict=True)):
        split = ("train", "train", "val", "test")[row % 4]
        numbers = {"n": row // 4 * 2 + row % 2 if "{split}" in image else row, "split": split, "half": row // 2}
        save(pixels, root / image.format(**numbers))
        save(values, root / mask.format(**numbers))
    return root


def is_in_step(data, expected=MASKS):
    """Whether each image has its own mask, and none is lost."""
    splits = data.train, data.val, data.test
    images = np.concatenate([split.images for split in splits]).transpose(0, 2, 3, 1)
    rows = [np.flatnonzero((image == IMAGES).all((1, 2, 3)))[0] for image in images]
    masks = np.concatenate([split.labels for split in splits])
    return sorted(rows) == list(range(12)) and masks.dtype == np.uint8 and np.array_equal(masks, expected[rows])


def paletted(mask, colours=COLOURS):
    image = Image.fromarray(mask)
    image.putpalette(colours.tobytes())
    return image


@pytest.mark.parametrize(
    ("image", "mask", "task"),
    [
        ("images/{n}.png", "masks/{n}.tif", "auto"),
        ("{split}/{n}.png", "{split}annot/{n}.png", "auto"),
        ("{split}/images/{n}.png", "{split}/labels/{n}_L.png", "auto"),
        ("images/{split}/{n}.png", "annotations/{split}/{n}.png", "auto"),
        ("{split}_images/img_{n}.png", "{split}_masks/mask_{n:03}.png", "auto"),
        ("{split}/images/{n}_{split}.png", "{split}/gt/{n}_manual1.gif", "auto"),
        ("{n}.png", "{n}_mask.png", "auto"),
        ("{split}/{n}.png", "{split}/{n}_mask.png", "auto"),
        ("image_{n}.png", "mask_{n}.png", "segmentation"),
        ("case{n}/image.png", "case{n}/mask.png", "segmentation"),
        ("case{n}/images/0.png", "case{n}/masks/0.png", "segmentation"),
    ],
)
def test_folders_as_people_arrange_them(image, mask, task, tmp_path):
    data = loaded("folder", write(tmp_path, image, mask), task)
    assert (data.task, data.classes, data.counts["train"]) == ("segmentation", ["0", "1", "2"], [len(data.train)] * 3)
    assert is_in_step(data)
    assert "{split}" not in image or all("test" in name for name in data.test.ids)


def test_subfolders_stay_together(tmp_path):
    data = loaded("folder", write(tmp_path, "images/p{half}/{n}.png", "masks/p{half}/{n}.png"))
    sides = [{name.split("/")[1] for name in split.ids} for split in (data.train, data.val, data.test)]
    assert sum(map(len, sides)) == 6


@pytest.mark.parametrize(
    ("masks", "classes"),
    [
        (np.array([0, 128, 255], np.uint8)[MASKS], "0 128 255"),
        (np.array([0, 128, 255], np.uint8)[MASKS][..., None].repeat(3, -1), "0 128 255"),
        (MASKS.astype(np.uint16) * 1000, "0 1000 2000"),
        (COLOURS[MASKS], "#000000 #008000 #800000"),
        (list(map(paletted, MASKS)), "0 1 2"),
        ([paletted(2 - MASKS[0], COLOURS[::-1]), *map(paletted, MASKS[1:])], "#000000 #008000 #800000"),
    ],
)
def test_every_way_to_store_the_same_masks(masks, classes, tmp_path):
    data = loaded("folder", write(tmp_path, masks=masks))
    assert data.classes == classes.split()
    assert is_in_step(data)


def from_objects(given, task="auto", side=None, **options):
    settings = data_settings("custom", **options)
    return load(objects.read({TRAIN: given}, settings, task), settings, side=side, crop=True)


@pytest.mark.parametrize(
    ("values", "ignored", "expected"),
    [
        ([0, 15, 255], None, [0, 1, IGNORED]),
        ([0, 1, -1], None, [0, 1, IGNORED]),
        ([0, 1, 255], "none", [0, 1, 2]),
        ([0, 255, 255], None, [0, 1, 1]),
        ([0, 128, 255], 128, [0, IGNORED, 1]),
        ([0, 1, 2], 0, [IGNORED, 0, 1]),
        ([0, 1, 2], 255, [0, 1, 2]),
        (COLOURS, [0, 128, 0], [0, IGNORED, 1]),
        (COLOURS, "#800000", [0, 1, IGNORED]),
        ([0, 128 / 255, 1], None, [0, 1, 2]),
        (np.eye(3), None, [0, 1, 2]),
    ],
)
def test_what_the_values_mean_and_which_are_not_scored(values, ignored, expected):
    assert is_in_step(from_objects((IMAGES, np.array(values)[MASKS]), ignore_index=ignored), np.array(expected)[MASKS])


@pytest.mark.parametrize(
    ("masks", "options", "cause"),
    [
        (MASKS, {"ignore_index": 11}, "ignore_index=11 is in no mask. They hold 0, 1, 2"),
        (MASKS, {"ignore_index": [1, 2]}, "is not one value"),
        (MASKS, {"ignore_index": 1, "task": "regression"}, "cannot act with task=regression"),
        (MASKS, {"resize": "crop"}, "would cut off"),
        (MASKS[:, 1:], {}, "of image 0 has 40x31 pixels, but its image has 40x32"),
        (MASKS * 0, {}, "at least two classes"),
        (MASKS * 0.7, {}, "holds fractions"),
        (np.stack([MASKS > 0, MASKS > 1], 1), {}, "neither colours nor one-hot"),
        ((MASKS > 0) * np.array([1, 255] * 6)[:, None, None], {}, "image 0 holds 0 and 1, but .* 1 holds 0 and 255"),
        (np.arange(12) % 2, {"task": "segmentation"}, "needs a mask"),
    ],
)
def test_masks_that_would_need_a_guess_are_refused(masks, options, cause):
    with pytest.raises(InputError, match=cause):
        from_objects((IMAGES, masks), **options)


@pytest.mark.parametrize(("suffix", "blur"), [("jpg", 0), ("png", 0.8)])
def test_blur_is_undone_between_two_classes_and_refused_among_more(suffix, blur, tmp_path):
    def blurred(levels):
        masks = [Image.fromarray(mask).filter(ImageFilter.GaussianBlur(blur)) for mask in np.uint8(levels)[MASKS]]
        return loaded("folder", write(tmp_path, mask="masks/{n}." + suffix, masks=masks))

    data = blurred([0, 255, 255])
    assert data.classes == ["0", "255"]
    rows = [int(name[7:-4]) for name in data.train.ids]
    assert np.mean(data.train.labels != (MASKS[rows] > 0)) < 0.01
    with pytest.raises(InputError, match=rf"masks/\d+\.{suffix} has \d+ different values"):
        blurred([0, 128, 255])


def test_files_that_do_not_match_are_named(tmp_path):
    (write(tmp_path) / "masks/3.png").rename(tmp_path / "masks/33.png")
    with pytest.raises(InputError, match=r"no mask for images/3\.png, and no image for masks/33\.png"):
        loaded("folder", tmp_path)
    assert sum(sizes(loaded("folder", tmp_path, missing_labels="skip"))) == 11
    save(MASKS[3, :16, :20], tmp_path / "masks/3.png")
    with pytest.raises(InputError, match=r"masks/3\.png has 20x16 pixels"):
        loaded("folder", tmp_path)
    (tmp_path / "masks/3.png").write_bytes(b"none")
    with pytest.raises(InputError, match=r"masks/3\.png is unreadable"):
        loaded("folder", tmp_path)
    write(tmp_path, mask="labels/{n}.png")
    with pytest.raises(InputError, match=r"has two masks.*data\.masks"):
        loaded("folder", tmp_path)
    assert is_in_step(loaded("folder", tmp_path, masks="labels"))


def test_a_rotation_tag_never_parts_an_image_from_its_mask(tmp_path):
    def tagged(pixels, turns, path):
        exif = Image.Exif()
        exif[0x0112] = {1: 6, 2: 3}[turns]
        Image.fromarray(np.rot90(pixels, turns)).save(tmp_path / path, exif=exif)

    write(tmp_path)
    tagged(IMAGES[0], 2, "images/0.png")
    with pytest.raises(InputError, match=r"images/0\.png has a rotation tag"):
        loaded("folder", tmp_path)
    tagged(IMAGES[1], 1, "images/1.png")  # whose size shows that masks are drawn upright
    tagged(IMAGES[2], 1, "images/2.png")
    tagged(MASKS[2], 1, "masks/2.png")
    assert is_in_step(loaded("folder", tmp_path))
    save(np.rot90(MASKS[0], 2), tmp_path / "masks/0.png")
    save(np.rot90(MASKS[1]), tmp_path / "masks/1.png")
    assert is_in_step(loaded("folder", tmp_path))


def test_tables_archives_and_datasets(tmp_path, archive):
    def table(header, row, task="auto", **options):
        (tmp_path / "table.csv").write_text("\n".join([header, *(row.format(n=n, odd=n % 2) for n in range(12))]))
        return loaded("csv", tmp_path / "table.csv", task, **options)

    write(tmp_path)
    assert is_in_step(table("image,mask", "images/{n}.png,masks/{n}.png"))
    assert is_in_step(table("id,outline", "{n},{n}", columns=Columns(mask="outline")))
    both = "image,label,mask", "{n}.png,{odd},{n}.png"
    assert table(*both).task == "classification"
    assert is_in_step(table(*both, "segmentation"))
    with pytest.raises(InputError, match=r"the mask 'a0\.png' is not in"):
        table("image,mask", "{n}.png,a{n}.png")

    assert is_in_step(archive(images=IMAGES, masks=MASKS[:, None]))
    assert is_in_step(archive({"task": "segmentation"}, images=IMAGES, masks=MASKS, labels=np.arange(12) % 2))
    assert is_in_step(archive(x_train=IMAGES[:9], train_masks=MASKS[:9], x_test=IMAGES[9:], test_masks=MASKS[9:]))

    assert is_in_step(from_objects(TensorDataset(torch.tensor(IMAGES), torch.tensor(MASKS).long())))
    data = from_objects([{"image": image, "mask": paletted(mask)} for image, mask in zip(IMAGES, MASKS, strict=True)])
    assert is_in_step(data)
    assert data.form.item(1, 2) == {"image": 1, "mask": 2}


def test_a_task_that_the_source_cannot_give_is_refused(tmp_path):
    write(tmp_path, "cat/{n}.png", "dog/{n}.png", IMAGES[::-1])
    for source, task, cause in (
        ("folder", "segmentation", "no masks were found"),
        ("folder", "regression", "Use data=csv"),
        ("mnist", "segmentation", "one class for each image"),
        ("folder", "segmentaton", "Did you mean"),
    ):
        with pytest.raises(InputError, match=cause):
            read(data_settings(source, tmp_path), task)


def test_the_default_size_keeps_thin_structures_within_memory():
    images, masks = scenes(12, side=200)[0], np.zeros((12, 200, 200), np.uint8)
    masks[:, 50:150, 50:150] = 200
    assert from_objects((images, masks)).shape == (3, 64, 64)
    masks[:, 20:40:5] = 100
    thin = from_objects((images, masks))
    assert (thin.shape, thin.resize, thin.train.labels.flags.c_contiguous) == ((3, 200, 200), "none", True)
    assert from_objects((images, masks), max_gigabytes=0.001).shape == (3, 128, 128)
    # Neither cropped, nor blended into the class that lies between.
    small = from_objects((IMAGES, np.array([0, 2, 2])[MASKS] + (np.arange(40) > 37)), side=16)
    assert (small.resize, small.classes) == ("squeeze", ["0", "1", "2"])
    assert (small.train.labels[..., -1] == 1).all() and (small.train.labels[..., :-1] != 1).all()
