"""Which columns of a table or arrays of an archive are used, what their values mean, and where the images are."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loading import data_settings, sizes
from pictures import blobs
from PIL import Image

from augsearch import InputError
from augsearch.config.schema.data import Columns
from augsearch.data.readers.choose import read
from augsearch.data.source import TEST, TRAIN, VAL

IMAGES, LABELS = blobs(30)
ROWS = range(30)
IDS = [f"a{row:02}" for row in ROWS]
PATHS = [f"train_images/{name}.png" for name in IDS]
PATIENTS = [f"p{row // 2}" for row in ROWS]
HELD = np.arange(30) >= 24


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("table")
    (root / "train_images").mkdir()
    for path, image in zip(PATHS, IMAGES, strict=True):
        Image.fromarray(image).save(root / path)
    return root


@pytest.fixture(scope="module")
def table(root):
    def source(options=None, at=root, task="auto", **columns):
        rows = [",".join(map(str, cells)) for cells in zip(*columns.values(), strict=True)]
        (at / "train.csv").write_text("\n".join([",".join(columns), *rows, ""]))
        return read(data_settings("csv", at / "train.csv", **options or {}), task)

    return source


def columns(**names):
    return {"columns": Columns(**names)}


def changed(values, changes):
    return [changes.get(row, value) for row, value in enumerate(values)]


@pytest.mark.parametrize(
    "cells",
    [
        {"id_code": IDS, "diagnosis": LABELS},
        {"image_id": IDS, "label": LABELS},
        {"image_id": [f"{name}.jpg" for name in IDS], "label": LABELS},
        {"id": ROWS, "scan": PATHS, "label": LABELS},
        {"id": IDS, "has_cactus": LABELS},
        {"image": PATHS, "mask": LABELS},
        {"path": [f"C:\\old\\train_images\\{name}.png" for name in IDS], "label": LABELS},
        {"path": PATHS, "filename": IDS, "label": LABELS, "class_name": LABELS + 5},
        {"image": IDS} | {str(label): (label == LABELS) * 1.0 for label in range(3)},
        {"path": PATHS, "label": changed(LABELS, {1: "01", 4: "1.0", 7: "+1"})},
    ],
)
def test_tables_as_competitions_give_them(table, cells):
    source = table(**cells)
    assert (source.ids, source.targets.names, source.targets.labels.tolist()) == (
        PATHS,
        ["0", "1", "2"],
        LABELS.tolist(),
    )


def test_the_columns_are_printed_and_can_be_chosen(table, root):
    cells = {"a": IDS, "b": LABELS, "c": PATIENTS, "age": ROWS}
    with pytest.raises(
        InputError, match=r"found among a, b, c, age\. Set data\.columns\.path and data\.columns\.label"
    ):
        table(**cells)
    assert table(columns(path="a", label="B", group="c"), **cells).notes == [
        "Columns used: a (path), b (label), c (group). Not used: age",
        f"Found the images in {root / 'train_images'}",
    ]
    with pytest.raises(InputError, match=r"data\.columns\.split=d is not among a, b, c, age"):
        table(columns(path="a", label="b", split="d"), **cells)


def test_the_images_folder_is_found_or_named(table, root, tmp_path):
    cells = {"image_id": IDS, "label": LABELS}
    with pytest.raises(InputError, match=rf"such as 'a00'\. Tried {tmp_path}.*data\.images"):
        table(at=tmp_path, **cells)
    assert table({"images": str(root / "train_images")}, tmp_path, **cells).ids[0] == "a00.png"
    with pytest.raises(InputError, match=r"data\.images is not a folder"):
        table({"images": "elsewhere"}, tmp_path, **cells)
    for name in ("train_images", "test_images", "train_masks"):
        shutil.copytree(root / "train_images", tmp_path / name)
    assert table(at=tmp_path, **cells).ids == PATHS
    shutil.copytree(root / "train_images", tmp_path / "resized")
    with pytest.raises(InputError, match=r"could be any of resized/a00\.png, train_images/a00\.png\. Set data\.images"):
        table(at=tmp_path, **cells)
    assert table({"images": "resized"}, tmp_path, **cells).ids[0] == "a00.png"


@pytest.mark.parametrize(
    ("name", "cells", "part"),
    [
        ("is_valid", HELD, VAL),
        ("is_test", HELD * 1, TEST),
        ("is_training_image", ~HELD * 1, TEST),
        ("dataset", np.where(HELD, "test", "train"), TEST),
        ("Usage", np.where(HELD, "PublicTest", "Training"), TEST),
        ("group", np.where(HELD, "dev", "train"), VAL),
    ],
)
def test_a_column_that_holds_the_split_is_used(table, name, cells, part):
    source = table(path=PATHS, label=LABELS, **{name: cells})
    assert (source.parts.tolist(), source.groups) == (np.where(HELD, part, TRAIN).tolist(), None)


@pytest.mark.parametrize("name", ["lesion_id", "PatientID", "video", "case_no", "StudyUID"])
def test_a_column_that_holds_groups_is_used(table, name):
    groups = table(path=PATHS, label=LABELS, **{name: PATIENTS}).groups
    assert np.array_equal(groups[::2], groups[1::2])
    assert len(set(groups)) == 15


@pytest.mark.parametrize(
    ("cells", "key", "value"),
    [
        ({"group": np.arange(30) % 5, "patient_id": PATIENTS}, "group", "patient_id"),
        ({"category": np.arange(30) % 2}, "label", "target"),
        ({"file": PATHS[::-1]}, "path", "path"),
        ({"is_valid": HELD, "is_test": HELD[::-1]}, "split", "is_test"),
        ({"fold": np.arange(30) % 5}, "split", "none"),
        ({"is_valid": ~HELD}, "split", "none"),
        ({"site_id": PATIENTS}, "group", "site_id"),
        ({"group": np.arange(30) % 2}, "group", "none"),
    ],
)
def test_a_doubtful_column_stops_the_run_until_its_key_settles_it(table, cells, key, value):
    with pytest.raises(InputError, match=rf"data\.columns\.{key}="):
        table(path=PATHS, target=LABELS, **cells)
    source = table(columns(**{key: value}), path=PATHS, target=LABELS, **cells)
    assert (source.ids, source.targets.labels.tolist()) == (PATHS, LABELS.tolist())


@pytest.mark.parametrize("mark", ["NA", "#VALUE!", "#DIV/0!", "-1", "-999", "?", "NaN", ""])
def test_a_missing_label_is_never_a_class(table, mark):
    cells = {"path": PATHS, "label": changed(LABELS, {3: mark})}
    with pytest.raises(InputError, match=r"line 5 has no label.*data\.missing_labels=skip"):
        table(**cells)
    source = table({"missing_labels": "skip"}, **cells)
    assert (source.targets.names, source.ids) == (["0", "1", "2"], PATHS[:3] + PATHS[4:])
    assert source.notes[1] == "Skipped 1 (no label): line 5"
    source = table(path=PATHS, label=np.where(HELD, mark, LABELS), split=np.where(HELD, "test", "train"))
    assert (source.ids, source.notes[1]) == (PATHS[:24], "Skipped 6 (no label): the whole test split")


def test_labels_that_only_look_missing(table):
    assert table(path=PATHS, label=LABELS % 2 * 2 - 1).targets.names == ["-1", "1"]
    assert table({"missing_labels": "keep"}, path=PATHS, label=LABELS - 1).targets.names == ["-1", "0", "1"]
    assert table(path=PATHS, label=[f"0{label}" for label in LABELS]).targets.names == ["00", "01", "02"]
    assert table({"missing_labels": "skip"}, path=PATHS, label=LABELS).targets.names == ["0", "1", "2"]


def test_remarks_and_repeated_rows_are_reported(table):
    source = table(path=[*PATHS, PATHS[0], "END", "Total"], label=[*LABELS, 0, "", 30])
    assert source.ids == PATHS
    assert source.notes[1:] == ["Skipped 2 (remarks, not rows): line 33, 34", "Skipped 1 (repeated rows): line 32"]


NOTES = ["fine", '"unclosed', '12"', '"two\nlines, or three"', '"a, b"', ""]


@given(
    st.dictionaries(st.integers(0, 29), st.sampled_from(NOTES), max_size=3), st.permutations(range(3)), st.booleans()
)
def test_no_row_is_lost_to_a_quote(table, notes, order, whole_paths):
    cells = [("image", PATHS if whole_paths else IDS), ("label", LABELS), ("note", changed(["ok"] * 30, notes))]
    try:
        assert table(**dict(cells[index] for index in order)).ids == PATHS
    except InputError as error:
        assert NOTES[1] in notes.values()
        assert "line " in str(error)


@pytest.mark.parametrize("images", [PATHS, IDS])
@pytest.mark.parametrize("notes", [{3: '"open'}, {3: '"open', 4: '12"'}, {3: '"open', 20: '"open'}])
def test_an_unclosed_quote_is_named_by_its_line(table, images, notes):
    with pytest.raises(InputError, match="line 5 opens a quote"):
        table(image=images, note=changed(["ok"] * 30, notes), label=LABELS)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"path": changed(PATHS, {2: "", 5: ""}), "label": LABELS}, "line 4 has no path, nor have lines 7"),
        (
            {"label": changed(LABELS, {2: "big cat", 3: "big cat"}), "path": changed(PATHS, {2: ""})},
            "line 4 has no path",
        ),
        ({"id": IDS, "label": changed(LABELS, {2: ""})}, "line 4 has no label"),
        ({"image": PATHS, "mask": PATHS[::-1]}, "segmentation data"),
        ({"image": PATHS, "label": PATHS[::-1]}, "segmentation data"),
        ({"image": PATHS, "sea": LABELS % 2, "trees": HELD * 1}, "line 27 marks several of sea, trees"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(table, cells, cause):
    with pytest.raises(InputError, match=cause):
        table(task="classification", **cells)


def test_an_archives_split_and_groups_are_used(archive):
    data = archive(images=IMAGES, labels=LABELS, split=np.where(HELD, b"test", b"train"), groups=PATIENTS, age=ROWS)
    assert data.test.ids == list(range(24, 30))
    assert not {row // 2 for row in data.train.ids} & {row // 2 for row in data.val.ids}
    assert data.notes[0] == "Arrays used: images, labels, split, groups. Not used: age"
    arrays = {"x": IMAGES, "y": LABELS, "patient_id": np.array(PATIENTS)}
    by_split = {
        f"{name}_{part}": a[rows] for name, a in arrays.items() for part, rows in (("train", ~HELD), ("test", HELD))
    }
    assert np.array_equal(archive(**by_split).val.groups, data.val.groups)


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"test_idx": np.arange(6)}, {}, r"looks like a split.*data\.columns\.split=none"),
        ({"split": HELD * 2}, {}, "rather than train, val and test"),
        ({"groups": np.array(PATIENTS, object)}, {}, "never unpickled"),
        ({"groups": PATIENTS, "subject": np.arange(30) % 5}, {}, r"data\.columns\.group="),
        ({"labels": changed(LABELS, {3: -1})}, {}, "Image 3 has no label"),
        ({}, columns(group="site"), r"data\.columns\.group=site is not among"),
        ({}, columns(path="images"), "is for tables"),
    ],
)
def test_an_archive_in_doubt_stops_the_run(archive, arrays, options, cause):
    with pytest.raises(InputError, match=cause):
        archive(options, **{"images": IMAGES, "labels": LABELS} | arrays)


def test_an_archive_of_masks_or_with_other_names_or_unlabelled_images(archive):
    with pytest.raises(InputError, match="segmentation data"):
        archive({"task": "classification"}, images=IMAGES, masks=IMAGES[..., 0] > 100)
    assert archive(columns(label="grade"), images=IMAGES, grade=LABELS + 1).classes == ["1", "2", "3"]
    data = archive({"missing_labels": "skip"}, images=IMAGES, labels=changed(LABELS, {3: -1}), info=np.array({}))
    assert (sum(sizes(data)), data.classes) == (29, ["0", "1", "2"])
    assert np.array_equal(data.train.images, IMAGES[data.train.ids].transpose(0, 3, 1, 2))
    assert np.array_equal(data.train.labels, LABELS[data.train.ids])
