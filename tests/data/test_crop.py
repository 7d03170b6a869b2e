"""Photos of mixed shapes, cropped as a real model's users do."""

import numpy as np
import pytest
from loading import data_settings
from PIL import Image
from scenes import save, scenes
from torchvision import datasets, transforms

from augsearch.data.arrays import from_arrays
from augsearch.data.dataset import StoredSplits
from augsearch.data.load import load
from augsearch.data.readers import objects
from augsearch.data.readers.choose import read
from augsearch.data.source import TRAIN

IMAGES, LABELS = scenes(30, side=48)
STOCK = transforms.Compose([transforms.Resize(20), transforms.CenterCrop(20)])


def as_stock(image):
    return np.asarray(STOCK(image)).transpose(2, 0, 1)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root = tmp_path_factory.mktemp("photos")
    for index, image in enumerate(IMAGES):
        height, width = [(48, 31), (27, 48), (40, 40), (33, 46)][index % 4]
        save(image[:height, :width], root / f"{LABELS[index]}/{index:02}.png")
    return root


def test_files_and_datasets_are_cropped_as_by_torchvision_in_the_same_splits(photos):
    settings = data_settings("folder", photos)
    squeezed, cropped = (load(read(settings), settings, side=20, crop=crop) for crop in (False, True))
    assert (squeezed.resize, cropped.resize) == ("squeeze", "crop")
    assert (cropped.train.ids, cropped.test.ids) == (squeezed.train.ids, squeezed.test.ids)
    assert np.array_equal(cropped.test.images, [as_stock(Image.open(photos / name)) for name in cropped.test.ids])
    source = objects.read({TRAIN: datasets.ImageFolder(photos)}, settings)
    assert load(source, settings, side=20, crop=True).fingerprint == cropped.fingerprint

    ids = {name: getattr(cropped, name).ids for name in ("train", "val", "test")}
    for data in (squeezed, cropped):
        stored = StoredSplits(ids, data.shape, None, data.resize)
        assert load(read(settings), settings, stored=stored).fingerprint == data.fingerprint
    settings = data_settings("folder", photos, resize="squeeze")
    assert load(read(settings), settings, side=20, crop=True).fingerprint == squeezed.fingerprint


def test_images_of_one_proportion_are_cropped_only_on_request():
    def loaded(images, side, **options):
        return load(from_arrays({TRAIN: (images, LABELS)}), data_settings(**options), side=side, crop=True)

    wide = IMAGES[:, :30]
    assert [loaded(*given).resize for given in ((IMAGES, 48), (IMAGES, 20), (wide, 20))] == [
        "none",
        "resize",
        "squeeze",
    ]
    data = loaded(wide, 20, resize="crop")
    assert np.array_equal(data.val.images, [as_stock(Image.fromarray(wide[row])) for row in data.val.ids])
