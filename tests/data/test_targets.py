"""Several labels, numbers and a Dataset's own targets; and what holds for every task."""

import numpy as np
import pytest
import torch
from loading import data_settings, loaded, sizes
from scenes import save, scenes
from torch.utils.data import DataLoader
from torchvision import tv_tensors

from augsearch import InputError
from augsearch.config.schema.data import Columns
from augsearch.data.dataset import StoredSplits
from augsearch.data.load import load
from augsearch.data.readers import objects
from augsearch.data.readers.datamodule import unpack
from augsearch.data.source import TRAIN

IMAGES = scenes(30)[0]
ROWS = np.arange(30)
NAMES = ["person", "sea", "sky"]
MARKS = np.stack([ROWS % 10 == 1, ROWS % 2 == 1, ROWS % 3 == 1], 1).astype(int)
LISTS = [[name for name, mark in zip(NAMES, row, strict=True) if mark] for row in MARKS]
NUMBERS = ROWS * 2.5 - 1
MASKS = (np.arange(24) > 9) * np.ones((30, 24, 1), int) * (1 + MARKS[:, :1, None])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    root = tmp_path_factory.mktemp("targets")
    for row, image in enumerate(IMAGES):
        save(image, root / f"{row:02}.png")

    def load(cells, task="auto", rows=ROWS, label=None, **options):
        cells = {"image": [f"{row:02}.png" for row in rows]} | cells
        lines = [list(cells), *zip(*cells.values(), strict=True)]
        quoted = [",".join('"' + str(cell).replace('"', '""') + '"' for cell in line) for line in lines]
        (root / "table.csv").write_text("\n".join(quoted))
        return loaded("csv", root / "table.csv", task, columns=Columns(label=label), **options)

    return load


def from_objects(given, task="auto", options=None, **how):
    settings = data_settings("custom", **options or {})
    return load(objects.read({TRAIN: given}, settings, task), settings, **how)


def dataset(targets):
    return list(zip(IMAGES, targets, strict=True))


def in_order(data):
    splits = data.train, data.val, data.test
    return np.concatenate([split.labels for split in splits])[np.argsort([i for split in splits for i in split.ids])]


def changed(values, row, value):
    return [*values[:row], value, *values[row + 1 :]]


def marked(no, yes):
    return dict(zip(NAMES, np.where(MARKS, yes, no).T, strict=True))


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (marked("0", "1"), "auto"),
        (marked("False", "True"), "auto"),
        (marked("", "x"), "auto"),
        (marked("0.00e+00", "1.00e+00"), "auto"),
        (marked("-1", "1.0") | {"age": ROWS, "type": ["day", "night"] * 15}, "multilabel"),
        *(({"labels": [sign.join(own) for own in LISTS]}, "multilabel") for sign in (" ", ", ", ";", "|")),
        ({"labels": LISTS}, "auto"),
        ({"labels": [np.array(own) for own in LISTS]}, "multilabel"),
        ({"labels": [str(own).replace("'", '"') for own in LISTS]}, "auto"),
    ],
)
def test_several_labels_as_people_write_them(table, cells, task):
    data = table(cells, task)
    assert (data.task, data.classes, data.train.labels.dtype) == ("multilabel", NAMES, np.uint8)
    assert np.array_equal(in_order(data), MARKS)
    assert [data.counts[name][0] for name in ("train", "val", "test")] == [1, 1, 1]  # the rare label


def test_a_row_for_each_label_and_lists_of_marks(table):
    pairs = [(row, name) for row, own in enumerate(LISTS) for name in own or [""]]
    rows, names = zip(*pairs, strict=True)
    assert np.array_equal(in_order(table({"label": names}, "multilabel", rows)), MARKS)
    assert np.array_equal(in_order(table({"label": MARKS.tolist()})), MARKS)


@pytest.mark.parametrize(
    ("cells", "options", "columns"),
    [
        ({"label": NUMBERS}, {}, ["label"]),
        ({"mass": [str(number).replace(".", ",") for number in NUMBERS]}, {}, ["mass"]),
        ({"mass": NUMBERS, "kind": ["a", "b"] * 15}, {"task": "regression"}, ["mass"]),
        ({"x": NUMBERS, "y": NUMBERS}, {}, ["x", "y"]),
        ({"a": NUMBERS, "b": ROWS, "c": NUMBERS}, {"label": ["c", "a"]}, ["c", "a"]),
    ],
)
def test_numbers_keep_their_units(table, cells, options, columns):
    data = table(cells, **options)
    assert (data.task, data.classes, data.val.labels.dtype) == ("regression", columns, np.float32)
    assert np.array_equal(in_order(data), np.tile(NUMBERS[:, None], len(columns)))
    assert data.counts["test"] == [6] * len(columns)
    assert np.histogram(data.test.labels[:, 0], 3, (-1, 72))[0].tolist() == [2, 2, 2]


def test_what_could_be_classes_or_something_else_needs_its_task_named(table):
    for labels, task in ((ROWS % 3 / 2, "regression"), (["a", "b", "a b"] * 10, "multilabel")):
        with pytest.raises(InputError, match=f"task=classification or task={task}"):
            table({"label": labels})
        assert len(table({"label": labels}, "classification").classes) == 3
        assert table({"label": labels}, task).task == task


@pytest.mark.parametrize(
    ("cells", "task", "cause"),
    [
        ({"age": ROWS}, "auto", "task=regression"),
        ({"mass": NUMBERS, "kind": ["a", "b"] * 15}, "auto", "task=regression"),
        ({"a": NUMBERS, "b": ROWS, "kind": ["a", "b"] * 15}, "regression", r"any of a, b\. .*data\.columns\.label"),
        ({"mass": changed(NUMBERS, 3, "NA")}, "regression", "line 5 has no label"),
        ({"mass": changed(NUMBERS, 3, "7 kg")}, "regression", "line 5 has '7 kg' under 'mass'"),
        ({"mass": changed(ROWS, 3, "1,250")}, "regression", "line 5 has '1,250'.*thousands"),
        ({"mass": [f"{row},000.5" for row in ROWS], "age": ROWS}, "regression", "line 2 has '0,000.5'"),
        ({"mass": ROWS * 0}, "regression", "nothing to learn"),
        (marked("0", "1") | {"sea": changed(MARKS[:, 1], 3, 2)}, "multilabel", "line 5 has '2' under 'sea'"),
        (marked("0", "1") | {"sea": changed(MARKS[:, 1], 3, "")}, "auto", "line 5 has no label"),
        (marked("0", "1") | {"train": MARKS[:, 2]}, "auto", "may be a split or a label"),
        ({"label": ROWS % 2}, "segmentation", r"data\.columns\.mask"),
        ({"label": ROWS % 2}, "other", "needs a Dataset"),
    ],
)
def test_a_table_in_doubt_names_the_line_or_the_key(table, cells, task, cause):
    with pytest.raises(InputError, match=cause):
        table(cells, task)


def test_arrays_and_datasets_of_labels_and_numbers(archive):
    assert np.array_equal(in_order(archive(images=IMAGES, labels=MARKS > 0)), MARKS)
    assert np.array_equal(in_order(from_objects(dataset(torch.tensor(MARKS).float()))), MARKS)
    assert np.array_equal(in_order(from_objects(dataset(LISTS), "multilabel")), MARKS)
    assert np.array_equal(in_order(from_objects(dataset(NUMBERS.tolist())))[:, 0], NUMBERS)
    both = archive({"columns": Columns(label=["mass", "age"])}, images=IMAGES, age=ROWS, mass=NUMBERS)
    assert (both.classes, in_order(both).tolist()) == (["mass", "age"], np.c_[NUMBERS, ROWS].tolist())
    assert np.array_equal(in_order(from_objects((IMAGES, ROWS + 10**10), "regression"))[:, 0], ROWS + 10**10)
    gap = IMAGES, changed(NUMBERS, 3, np.nan)
    with pytest.raises(InputError, match="Image 3 has no label"):
        from_objects(gap)
    assert np.array_equal(in_order(from_objects(gap, options={"missing_labels": "skip"}))[:, 0], np.delete(NUMBERS, 3))
    with pytest.raises(InputError, match="task=multilabel"):
        from_objects(dataset(LISTS))


def boxes(row, canvas=(24, 24)):
    return tv_tensors.BoundingBoxes([[3, 4, 11, 20]] * (row % 3 + 1), format="XYXY", canvas_size=canvas)


BOXES = [{"boxes": boxes(row), "labels": torch.ones(row % 3 + 1), "name": f"n{row}"} for row in ROWS]


def test_a_datasets_own_targets_follow_its_images_size():
    points = tv_tensors.KeyPoints([[6, 12]], canvas_size=(24, 24))
    items = [(image, own, [points, tv_tensors.Mask(MASKS[0])]) for image, own in dataset(BOXES)]
    data = from_objects(items, side=12)
    assert (data.task, data.classes, data.counts["val"], data.val.labels.shape) == ("other", [], [], (6,))
    image, target, (moved, mask) = data.form.item("image", data.val.labels[0])
    assert (image, target["name"], target["boxes"].canvas_size) == ("image", f"n{data.val.ids[0]}", (12, 12))
    assert (target["boxes"][0].tolist(), moved.tolist()) == ([1.5, 2, 5.5, 10], [[3, 6]])
    assert isinstance(mask, tv_tensors.Mask)
    assert np.array_equal(mask, MASKS[0, 1::2, 1::2])
    flat = from_objects([{"image": image} | own for image, own in dataset(BOXES)])
    assert list(flat.form.item(0, flat.test.labels[0])) == ["image", "boxes", "labels", "name"]
    assert from_objects([(image, row % 2, boxes(row)) for image, row in dataset(ROWS)]).task == "classification"


@pytest.mark.parametrize(
    ("target", "cause"), [(torch.ones(1, 4), "not a tv_tensor"), (boxes(0, (48, 48)), "is made for 48x48")]
)
def test_boxes_that_could_not_follow_their_image_are_refused(target, cause):
    with pytest.raises(InputError, match=cause):
        from_objects(dataset([{"boxes": target}] * 30))


def test_a_datamodules_collate_fn_is_kept_for_its_own_targets_alone():
    class Module:
        def __init__(self, targets):
            self.train_dataloader = lambda: DataLoader(dataset(targets), 4, collate_fn=list)
            self.val_dataloader = self.test_dataloader = self.prepare_data = self.setup = lambda *_: None

        def on_before_batch_transfer(self): ...

        on_before_batch_transfer.__module__ = "lightning.hooks"
        transfer_batch_to_device = on_after_batch_transfer = on_before_batch_transfer

    unpacked = unpack(Module(BOXES), 0)
    assert (unpacked.read(data_settings("custom")).task, unpacked.collate_fn) == ("other", list)
    with pytest.raises(InputError, match="its own way"):
        unpack(Module(ROWS % 2), 0).read(data_settings("custom"))


@pytest.mark.parametrize("targets", [MARKS, NUMBERS, MASKS, BOXES])
def test_every_task_resumes_and_keeps_seen_images_out_of_the_test(targets):
    data = from_objects(dataset(targets))
    assert sizes(data) == [18, 6, 6]
    assert not data.classes or all(min(counts) for counts in data.counts.values())
    stored = StoredSplits({name: getattr(data, name).ids for name in data.counts}, data.shape, None, data.resize)
    assert from_objects(dataset(targets), stored=stored).fingerprint == data.fingerprint
    assert from_objects(dataset(changed(targets, 0, targets[1])), stored=stored).fingerprint != data.fingerprint
    assert from_objects(dataset(targets), options={"split_seed": 1}, seen=data.seen).test.ids == data.test.ids


@pytest.mark.parametrize("targets", [MARKS, NUMBERS, MASKS])
def test_a_few_groups_are_enough_and_stay_together(archive, targets):
    data = archive(images=IMAGES, labels=targets, groups=ROWS // 8)
    assert sum(len({row // 8 for row in split.ids}) for split in (data.train, data.val, data.test)) == 4
