import gzip
import shutil
import struct
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch
from loading import data_settings, loaded, sizes
from pictures import blobs, write_folder
from torch.utils.data import Subset, TensorDataset
from torchvision import datasets
from torchvision.transforms import v2

from augsearch import InputError
from augsearch.data.load import load
from augsearch.data.readers import objects
from augsearch.data.source import TEST, TRAIN

IMAGES, LABELS = blobs()
IMAGES[:, 0, 0], IMAGES[:, 0, 1] = 0, 255


@pytest.mark.parametrize(
    "images",
    [IMAGES.transpose(0, 3, 1, 2), IMAGES / 255, IMAGES.astype("f4"), IMAGES.astype("u2") * 257, IMAGES.astype(int)],
)
@pytest.mark.parametrize(
    "labels", [LABELS[:, None], LABELS * 5 + 2, np.array(["a", "b", "c"])[LABELS], np.eye(3)[LABELS]]
)
def test_every_form_of_the_same_arrays_gives_the_same_data(archive, images, labels):
    clean, other = archive(images=IMAGES, labels=LABELS), archive(images=images, labels=labels)
    assert np.array_equal(other.train.images, clean.train.images)
    assert np.array_equal(other.test.labels, clean.test.labels)


def test_channels_and_the_names_that_others_use(archive):
    assert archive(images=IMAGES[..., 0], labels=LABELS).shape == (1, 12, 12)
    assert archive(images=np.tile(IMAGES, 2), labels=LABELS).shape == (6, 12, 12)
    assert archive({"channels": "last"}, images=np.tile(IMAGES, 4), labels=LABELS).shape == (12, 12, 12)
    keras = archive(x_train=IMAGES[:45], y_train=LABELS[:45], x_test=IMAGES[45:], y_test=LABELS[45:])
    assert sizes(keras) == [36, 9, 15]


def test_the_scale_is_fitted_on_training_images_alone(archive):
    train, test = IMAGES[:45] * 3.0 - 500, IMAGES[45:] * 9.0
    scale = archive(x_train=train, y_train=LABELS[:45], x_test=test, y_test=LABELS[45:]).scale
    assert (scale.low, scale.high, scale.floats) == (-500, 265, True)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": np.where(IMAGES > 0, IMAGES, np.nan)}, "NaN"),
        ({"images": np.tile(IMAGES, 4)}, "ambiguous"),
        ({"images": IMAGES[:, None]}, "volumes"),
        ({"labels": np.ones((60, 4))}, "the same labels"),
        ({"labels": np.c_[LABELS, LABELS]}, "task=regression"),
        ({"labels": np.eye(3)[LABELS] * 0.7 + 0.1}, "do not tell the task"),
        ({"labels": LABELS[:50]}, "60 images but 50 labels"),
        ({"labels": LABELS.astype(object)}, "never unpickled"),
        ({"val_images": IMAGES}, "no 'val_labels'"),
    ],
)
def test_what_would_need_a_guess_is_refused(archive, arrays, cause):
    with pytest.raises(InputError, match=cause):
        archive(**{"images": IMAGES, "labels": LABELS} | arrays)


def test_real_medmnist(real_data):
    data = loaded("npz", real_data / "breastmnist.npz")
    assert (data.shape, sizes(data)) == ((1, 28, 28), [546, 43, 97])  # the others repeat a scan of another split


def write_idx(folder, prefix, images, labels, packed):
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in ((f"{prefix}-images-idx3-ubyte", images), (f"{prefix}-labels-idx1-ubyte", labels)):
        content = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype("u1").tobytes()
        (folder / (name + ".gz" * packed)).write_bytes(gzip.compress(content) if packed else content)


def test_idx_files_one_pair_or_two(tmp_path):
    write_idx(tmp_path, "t10k", IMAGES[45:, ..., 0], LABELS[45:], packed=True)
    assert sizes(loaded("idx", tmp_path)) == [9, 3, 3]
    write_idx(tmp_path, "train", IMAGES[:45, ..., 0], LABELS[:45], packed=False)
    assert sizes(loaded("idx", tmp_path)) == [36, 9, 15]
    cut = tmp_path / "train-images-idx3-ubyte"
    cut.write_bytes(cut.read_bytes()[:-1])
    with pytest.raises(InputError, match="cut short"):
        loaded("idx", tmp_path)


@pytest.fixture
def mirror_url(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_public_set_is_downloaded_once_and_offline_says_so(tmp_path, monkeypatch, mirror_url):
    """Through torchvision's own download code."""
    mirror = tmp_path / "mirror"
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(datasets.MNIST, "mirrors", [mirror_url])
    monkeypatch.setattr(datasets.MNIST, "resources", [(name, None) for name, _ in datasets.MNIST.resources])
    with pytest.raises(InputError, match=r"Cannot download mnist.*offline"):
        loaded("mnist")
    write_idx(mirror, "train", IMAGES[:45, ..., 0], LABELS[:45], packed=True)
    write_idx(mirror, "t10k", IMAGES[45:, ..., 0], LABELS[45:], packed=True)
    assert sizes(loaded("mnist")) == [36, 9, 15]
    shutil.rmtree(mirror)
    assert sizes(loaded("mnist")) == [36, 9, 15]


def test_an_interrupted_eurosat_download_is_not_taken_for_the_whole_set(tmp_path, monkeypatch, mirror_url):
    from torchvision.datasets import utils

    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "mirror").mkdir()
    with zipfile.ZipFile(tmp_path / "mirror" / "EuroSAT.zip", "w") as packed:
        for path in sorted(write_folder(tmp_path / "2750").rglob("*.png")):
            packed.write(path, path.relative_to(tmp_path).with_suffix(".jpg"))

    def from_mirror(url, download_root, md5):
        utils.download_and_extract_archive(mirror_url + "EuroSAT.zip", download_root)

    def interrupted(archive, folder):
        for name in archive.namelist()[:45]:
            archive.extract(name, folder)
        raise KeyboardInterrupt

    monkeypatch.setattr(datasets.eurosat, "download_and_extract_archive", from_mirror)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zipfile.ZipFile, "extractall", interrupted)
        loaded("eurosat")
    assert sum(sizes(loaded("eurosat"))) == 60
    root = tmp_path / "cache" / "downloads" / "eurosat"
    shutil.rmtree(root / "eurosat" / "2750" / "cat")
    with pytest.raises(InputError, match="partly unpacked"):
        loaded("eurosat", root)
    assert sum(sizes(loaded("eurosat"))) == 60


def test_the_other_public_sets_as_torchvision_stores_them(tmp_path, monkeypatch):
    import pickle

    from scipy.io import savemat

    images, labels = blobs(120, 10, 32)
    write_folder(tmp_path / "eurosat" / "2750")
    for number, name in enumerate(("train", "test")):
        rows = slice(60 * number, 60 * number + 60)
        savemat(tmp_path / f"{name}_32x32.mat", {"X": images[rows].transpose(1, 2, 3, 0), "y": labels[rows, None] + 1})
        (batches := tmp_path / datasets.CIFAR100.base_folder).mkdir(exist_ok=True)
        flat = images[rows].transpose(0, 3, 1, 2).reshape(60, -1)
        (batches / name).write_bytes(pickle.dumps({"data": flat, "fine_labels": labels[rows].tolist()}))
    (batches / "meta").write_bytes(pickle.dumps({"fine_label_names": list("abcdefghij")}))
    with pytest.raises(InputError, match="does not hold cifar100"):
        loaded("cifar100", tmp_path)  # torchvision unpickles only files with the published checksums
    for module in (datasets.cifar, datasets.svhn):
        monkeypatch.setattr(module, "check_integrity", lambda *_: True)
    cifar, svhn = loaded("cifar100", tmp_path), loaded("svhn", tmp_path)
    assert (cifar.classes[0], cifar.shape, sizes(cifar)) == ("a", (3, 32, 32), [48, 12, 60])
    assert np.array_equal(svhn.test.images, cifar.test.images)
    assert loaded("eurosat", tmp_path).classes == ["ant", "bee", "cat"]


def from_datasets(train, test=None):
    given = {TRAIN: train} | ({TEST: test} if test else {})
    return load(objects.read(given, data_settings()), data_settings())


def test_datasets_of_pil_images_tensors_and_subsets(tmp_path):
    plain = datasets.ImageFolder(write_folder(tmp_path / "train"))
    floats = datasets.ImageFolder(tmp_path / "train", v2.Compose([v2.PILToTensor(), v2.ToDtype(torch.float32, True)]))
    assert from_datasets(plain).fingerprint == from_datasets(floats).fingerprint
    half = from_datasets(Subset(plain, range(0, 60, 2)))
    assert (sum(sizes(half)), half.classes) == (30, ["ant", "bee", "cat"])
    assert from_datasets(TensorDataset(torch.tensor(IMAGES), torch.tensor(LABELS))).shape == (3, 12, 12)
    shutil.rmtree(write_folder(tmp_path / "test", seed=1) / "ant")
    assert set(from_datasets(plain, datasets.ImageFolder(tmp_path / "test")).test.labels) == {1, 2}


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (v2.RandomHorizontalFlip(), "randomly augmented"),
        (v2.Compose([v2.PILToTensor(), v2.ToDtype(torch.float32, True), v2.Normalize([0.5], [0.2])]), "normalised"),
    ],
)
def test_a_dataset_that_is_already_transformed_is_refused(transform, cause, tmp_path):
    torch.manual_seed(0)
    with pytest.raises(InputError, match=cause):
        from_datasets(datasets.ImageFolder(write_folder(tmp_path), transform))
