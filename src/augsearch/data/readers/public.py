"""The bundled digits, and public data sets that torchvision downloads once."""

import errno
import http.client
import shutil
import socket
import zipfile
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from augsearch.config.schema.data import DataSettings
from augsearch.data.arrays import from_arrays
from augsearch.data.readers import folder, npz
from augsearch.data.source import TEST, TRAIN, Source
from augsearch.errors import InputError
from augsearch.files import cache_folder

_CLASSES = {"mnist": "MNIST", "fashion_mnist": "FashionMNIST", "cifar10": "CIFAR10", "cifar100": "CIFAR100"}


def read_sample(settings: DataSettings) -> Source:
    with resources.as_file(resources.files("augsearch.data") / "sample" / "mnist_5k.npz") as path:
        return npz.read(path, settings)


def _datasets(name: str, root: Path, download: bool) -> list[Any]:
    from torchvision import datasets

    if name == "eurosat":
        return [datasets.EuroSAT(root, download=download)]
    if name == "svhn":
        return [datasets.SVHN(root, split, download=download) for split in ("train", "test")]
    return [getattr(datasets, _CLASSES[name])(root, train, download=download) for train in (True, False)]


def _partly_unpacked(root: Path) -> bool:
    """torchvision checks the files of the other sets, but takes any EuroSAT folder for the whole."""
    path = root / "eurosat" / "EuroSAT.zip"
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        packed = sum(name.endswith(".jpg") for name in archive.namelist())
    return len(list(path.parent.glob("2750/*/*.jpg"))) < packed


def _download(name: str, root: Path) -> None:
    """The folder appears only once it is whole."""
    draft, timeout = root.with_suffix(".draft"), socket.getdefaulttimeout()
    for leftover in (draft, root):  # of an attempt that was interrupted
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir()
    socket.setdefaulttimeout(30)
    try:
        _datasets(name, draft, download=True)
    except (RuntimeError, OSError, http.client.HTTPException) as error:
        shutil.rmtree(draft, ignore_errors=True)
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):  # the cache's fault, not the network's
            raise
        raise InputError(
            f"Cannot download {name} ({str(error).strip().splitlines()[-1]}). If this machine is offline, "
            "set data.path to a torchvision root that holds it, or use data=mnist_sample."
        ) from None
    finally:
        socket.setdefaulttimeout(timeout)
    draft.rename(root)


def _downloaded(name: str) -> Path:
    with cache_folder("downloads") as downloads, FileLock(downloads / f"{name}.lock"):  # parallel jobs download once
        root = downloads / name
        if not root.exists() or _partly_unpacked(root):
            _download(name, root)
    return root


def read(settings: DataSettings, name: str) -> Source:
    root = Path(settings.path) if settings.path else _downloaded(name)
    if name == "eurosat" and _partly_unpacked(root):
        raise InputError(f"EuroSAT.zip in {root / 'eurosat'} is only partly unpacked. Unpack it again.")
    try:
        datasets = _datasets(name, root, download=False)
    except RuntimeError:
        raise InputError(f"{root} does not hold {name} as torchvision stores it.") from None
    if name == "eurosat":
        return folder.read(Path(datasets[0].samples[0][0]).parents[1], settings)
    pairs = {
        part: (np.asarray(dataset.data), np.asarray(dataset.labels if name == "svhn" else dataset.targets))
        for part, dataset in zip((TRAIN, TEST), datasets, strict=True)
    }
    source = from_arrays(pairs)
    source.targets.names = getattr(datasets[0], "classes", source.targets.names)
    return source
