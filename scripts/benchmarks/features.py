"""Each feature through the command and through Python, on a small input and on one ten times as large."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pydicom
import tifffile
import torch
from augment import photos
from common import command, rates, search_quietly, show, timed
from loading import pictures
from PIL import Image
from pydicom.dataset import FileMetaDataset

import augsearch
from augsearch.policy.extras import Mix, View

_SMALL, _SIDE = 500, 128
_LOADS = ["search.dry_run=true"]
_TRAINS = ["data.image_size=32", "child.epochs=4", "search.trials=8", "verdict.seeds=0"]
_PLAYS_OFF = ["search.finalists=1", "search.recipes=false", "search.playoff_seeds=2", "search.simplify=false"]
Writer = Callable[[np.ndarray, Path, int], None]


def _file(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def _jpeg(picture: np.ndarray, root: Path, index: int) -> None:
    Image.fromarray(picture).save(_file(root / f"class{index % 5}", f"{index}.jpg"), quality=90)


def _with_copies(picture: np.ndarray, root: Path, index: int) -> None:
    _jpeg(picture, root, index)
    if index % 4 == 0:
        Image.fromarray(picture[:, ::-1]).resize((100, 100)).save(root / f"class{index % 5}" / f"other{index}.jpg")


def _tiff(picture: np.ndarray, root: Path, index: int) -> None:
    bands = np.concatenate([picture, picture[::-1]], axis=2).astype(np.uint16) * 16
    file = _file(root / f"class{index % 5}", f"{index}.tif")
    tifffile.imwrite(file, bands, photometric="minisblack", planarconfig="contig", compression="zlib")


def _dicom(picture: np.ndarray, root: Path, index: int) -> None:
    scan = pydicom.Dataset()
    scan.file_meta, scan.SOPClassUID = FileMetaDataset(), pydicom.uid.CTImageStorage
    scan.set_pixel_data(picture.sum(2, dtype=np.uint16), "MONOCHROME2", 12)
    scan.save_as(_file(root / f"class{index % 5}", f"{index}.dcm"), enforce_file_format=True)


def _with_mask(picture: np.ndarray, root: Path, index: int) -> None:
    Image.fromarray(picture).save(_file(root / "images", f"{index}.jpg"), quality=90)
    Image.fromarray(picture[..., 0] // 86).save(_file(root / "masks", f"{index}.png"))


_FEATURES: dict[str, tuple[Writer, list[str]]] = {
    "JPEGs, to the plan": (_jpeg, _LOADS),
    "with near-copies": (_with_copies, _LOADS),
    "TIFFs of six 16-bit bands": (_tiff, _LOADS),
    "DICOM": (_dicom, _LOADS),
    "masks": (_with_mask, _LOADS),
    "a short search": (_jpeg, [*_TRAINS, *_PLAYS_OFF, "search.extras=[]"]),
    "on the plain path": (_jpeg, [*_TRAINS, *_PLAYS_OFF, "search.extras=[]", "child.compiled=false"]),
    "with a stand-in's check": (_jpeg, [*_TRAINS, *_PLAYS_OFF, "search.extras=[]", "proxy=shrunk"]),
    "with mixing and views": (_jpeg, [*_TRAINS, *_PLAYS_OFF]),
}


def _from_python(overrides: list[str]) -> float:
    return timed(lambda: search_quietly(overrides))


def _extras() -> None:
    """Beside torchvision's, on one thread."""
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    rows = [("batch", "Mixup, of torchvision's speed", "CutMix", "a mirrored view, of torch.flip's")]
    for side in (64, 224):
        images, labels = photos(64, 3, side, side) / 255, torch.arange(64) % 10
        ours = [augsearch.PolicyMix(augsearch.Policy(mix=Mix(kind, 1.0)), 10) for kind in ("mixup", "cutmix")]
        theirs = [kind(num_classes=10) for kind in (v2.MixUp, v2.CutMix)]
        views = augsearch.PolicyViews(augsearch.Policy(views=(View(mirror=True),)))
        ours.append(lambda images, _, views=views: views(images))
        theirs.append(lambda images, _: torch.stack([images, images.flip(-1)]))
        found = rates({call: lambda call=call, batch=(images, labels): call(*batch) for call in (*ours, *theirs)})
        rows.append((f"64 of {side} px", *(f"{found[a] / found[b]:.1f}x" for a, b in zip(ours, theirs, strict=True))))
    show("PolicyMix and PolicyViews", rows)


def run(scratch: Path) -> None:
    _extras()
    command("search", *_LOADS)  # compiles the kernels
    _from_python(_LOADS)  # loads the libraries
    rows = [("feature", f"command, {_SMALL} images", f"{10 * _SMALL}", f"Python, {_SMALL}", f"{10 * _SMALL}")]
    numbers = itertools.count()
    for name, (write, overrides) in _FEATURES.items():
        folders = {count: scratch / f"{write.__name__}{count}" for count in (_SMALL, 10 * _SMALL)}
        for count, folder in folders.items():
            for index, picture in enumerate(pictures(0 if folder.exists() else count, _SIDE, _SIDE)):
                write(picture, folder, index)
        seconds = []
        for call, folder in itertools.product((lambda own: command("search", *own), _from_python), folders.values()):
            place = scratch / str(next(numbers))
            os.environ["AUGSEARCH_CACHE"] = f"{place}-cache"
            seconds.append(call(["data=folder", f"data.path='{folder}'", f"hydra.run.dir={place}", *overrides]))
        rows.append((name, *(f"{own:.1f}" for own in seconds)))
        print(*rows[-1], sep="  ", flush=True)
    show("Seconds, with nothing cached", rows)
