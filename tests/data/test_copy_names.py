import numpy as np
import pytest
from loading import loaded, sizes
from scenes import save, scenes, straddling

from augsearch.data.copy_names import by_name
from augsearch.data.source import Source
from augsearch.data.targets.classes import Classes

A, B = "0123456789abcdef" * 2, "fedcba9876543210" * 2
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def together(*paths):
    """Among other photos in the same folders."""
    folders = [path.rpartition("/")[0] for path in paths]
    ids = [*paths, *(f"{folder}/other{row}.jpg" for folder in set(folders) for row in range(4))]
    source = Source(ids, Classes.of([path.split("/")[1] for path in ids]), None, np.zeros(len(ids), int))
    return len(set(by_name(source)[: len(paths)])) == 1


@pytest.mark.parametrize(
    "other",
    [
        f"x_jpg.rf.{A}.jpg",
        f"X_JPG.rf.{A}.png",
        f"x_jpg-rf-{A}_jpg.rf.{B}.jpg",
        f"cat_original_x.jpg_{UUID}.jpg",
        "x - Copy (2).jpg",
        "x copy.jpg",
        "Copy of x.jpg",
        "x_aug_3.jpg",
        "x_flipped_rot90.png",
    ],
)
def test_names_of_copies(other):
    assert together("train/cat/x.jpg", f"train/cat/{other}")


@pytest.mark.parametrize(
    "paths",
    [
        (f"train/cat/x_jpg.rf.{A}.jpg", f"train/dog/x_jpg.rf.{B}.jpg"),
        (f"train/cat/a/1_jpg.rf.{A}.jpg", f"train/cat/b/1_jpg.rf.{B}.jpg"),
        (f"train/cat/x1_jpg.rf.{A}.jpg", f"train/cat/x2_jpg.rf.{A}.jpg"),
        ("train/cat/1.jpg", "test/cat/1.jpg"),
        ("train/cat/1_aug.jpg", "test/cat/1_aug.jpg"),
        ("train/cat/1.jpg", "train/cat/1.png"),
        ("train/cat/cat (1).jpg", "train/cat/cat (2).jpg"),
        [f"train/cat/black_rot_{row}.jpg" for row in range(20)],
    ],
)
def test_names_of_different_photos(paths):
    assert not together(*paths)


def test_an_export_whose_copies_look_different(tmp_path):
    for row, (image, label) in enumerate(zip(*scenes(105), strict=True)):
        photo = row // 3 % 10 + 10 * (row >= 93)  # rows 90 to 92 take names from training
        save(image, tmp_path / ("train" if row < 90 else "valid") / str(label) / f"{photo}_jpg.rf.{row:032x}.jpg")
    data = loaded("folder", tmp_path)
    assert not straddling(data, lambda name: name.partition("/")[2].partition("_")[0])
    assert (sizes(data), len(set(data.test.groups))) == ([72, 12, 18], 6)
    assert data.notes[0].startswith("Dropped 3 from validation")
    assert data.notes[1].startswith("Grouped 60 with another image, to keep them in one split (named as copies)")
