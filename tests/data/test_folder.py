import os
import shutil
import struct
import tarfile
import zlib

import numpy as np
import pytest
from loading import loaded, sizes
from pictures import photo, write_folder
from PIL import Image

from augsearch import InputError
from augsearch.data import image_files, survey


@pytest.fixture
def root(tmp_path):
    return write_folder(tmp_path / "my photos ü")


def same(a, b):
    return a.classes == b.classes and a.fingerprint == b.fingerprint


def test_a_folder_as_people_have_it_equals_the_clean_one(root):
    first = next(root.rglob("000.png"))
    Image.open(first).convert("L").convert("RGB").save(first)
    clean = loaded("folder", root)
    Image.open(first).convert("L").save(first)
    turned = Image.Exif()
    turned[0x0112] = 6
    forms = [
        ("PNG", lambda image, path: image.convert("RGBA").save(path)),
        ("Bmp", lambda image, path: image.save(path)),
        ("TIFF", lambda image, path: image.convert("CMYK").save(path)),
        ("webp", lambda image, path: image.save(path, lossless=True)),
        ("GIF", lambda image, path: image.quantize(256, Image.Quantize.MEDIANCUT).save(path)),
        ("png", lambda image, path: image.rotate(90).save(path, exif=turned)),
    ]
    for index, path in enumerate(sorted(set(root.rglob("*.png")) - {first})):
        suffix, save = forms[index % len(forms)]
        image = Image.open(path).copy()
        path.unlink()
        save(image, path.with_name(f"{path.stem} 写真.{suffix}"))
    for litter in (".DS_Store", "ant/._001.png", "__MACOSX/ant/1.png", "bee/Thumbs.db", "cat/notes.txt"):
        (root / litter).parent.mkdir(parents=True, exist_ok=True)
        (root / litter).write_text("litter")
    write_folder(root / ".ipynb_checkpoints", 3)
    (root / "ant" / "loop").symlink_to(root)
    (root / "bee" / "broken.jpg").write_bytes(b"\xff\xd8 half a file")
    messy = loaded("folder", root)
    assert same(messy, clean)
    assert "cat/notes.txt" in messy.notes[0]
    assert "bee/broken.jpg" in messy.notes[1]


def test_split_folders_in_any_case_match_classes_by_name(tmp_path):
    write_folder(tmp_path / "Train")
    write_folder(tmp_path / "VALID", 30, seed=1, names=("Ant", "bee", "cat"))
    shutil.rmtree(tmp_path / "VALID" / "bee")
    data = loaded("folder", tmp_path)
    assert (data.classes, sizes(data)) == (["ant", "bee", "cat"], [48, 20, 12])
    assert set(data.val.labels) == {0, 2}
    assert all(name.startswith("Train/") for name in data.test.ids)
    assert data.notes == ["No validation images of: bee"]


def test_a_class_may_be_called_train(tmp_path):
    assert loaded("folder", write_folder(tmp_path, names=("bus", "car", "train"))).classes == ["bus", "car", "train"]


def write_deep_png(path, pixels):
    """Pillow cannot write 16-bit colour."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 16, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize("form", ["grey.png", "grey.tif", "colour.png", "colour.tif"])
def test_twelve_bits_in_sixteen_keep_their_contrast(form, tmp_path):
    import cv2

    truth = {}
    for index in range(12):
        path = tmp_path / "ab"[index % 2] / f"{index}{form}"
        path.parent.mkdir(exist_ok=True)
        truth[f"{path.parent.name}/{path.name}"] = image = photo(3 if "colour" in form else 1, seed=index).numpy()
        pixels = image.transpose(1, 2, 0).astype(np.uint16) * 16
        write_deep_png(path, pixels) if form == "colour.png" else cv2.imwrite(str(path), pixels[..., ::-1].copy())
    data = loaded("folder", tmp_path)
    assert (data.scale.low, data.scale.high, data.scale.floats) == (160, 3840, False)
    assert np.abs(data.test.images[0] - (truth[data.test.ids[0]] - 10.0) * 255 / 230).max() <= 0.51


def test_the_cache_serves_again_until_a_file_changes(root, monkeypatch):
    before = loaded("folder", root)
    with monkeypatch.context() as patch:
        patch.setattr(image_files, "decode", None)
        assert same(loaded("folder", root), before)
    path = next(root.rglob("*.png"))
    times = path.stat()
    Image.open(path).rotate(180).save(path)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not same(loaded("folder", root), before)


def test_of_a_large_folder_only_what_is_drawn_is_decoded(tmp_path, monkeypatch):
    write_folder(tmp_path, 5100)
    decoded, decode = [], image_files.decode
    monkeypatch.setattr(image_files, "decode", lambda path, *rest: decoded.append(path) or decode(path, *rest))
    assert sizes(loaded("folder", tmp_path, train_size=30, val_size=30, test_size=30)) == [30, 30, 30]
    assert 90 <= len(set(decoded)) == len(decoded) <= 90 + survey.SAMPLE


def spoil_many(root):
    for path in list(root.rglob("*.png"))[:20]:
        path.write_text("not a picture")


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda root: [shutil.rmtree(root / name) for name in ("ant", "bee")], {}, "Only one class"),
        (lambda root: [shutil.rmtree(path) for path in root.iterdir()], {}, "is empty"),
        (lambda root: shutil.rmtree(root), {}, "does not exist"),
        (lambda root: [path.unlink() for path in sorted((root / "bee").iterdir())[2:]], {}, "class 'bee'"),
        (spoil_many, {}, "20 of 60 images are unreadable"),
        (lambda root: None, {"max_pixels": 100}, "data.max_pixels"),
    ],
)
def test_an_unusable_folder_says_what_to_do(root, change, options, cause):
    change(root)
    with pytest.raises(InputError, match=cause):
        loaded("folder", root, **options)


def test_real_photos_of_mixed_sizes(real_data, tmp_path):
    with tarfile.open(real_data / "flowers-120.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with pytest.raises(InputError, match=r"point data\.path at .*flowers"):
        loaded("folder", tmp_path)
    data = loaded("folder", tmp_path / "flowers")
    assert (len(data.classes), data.shape, sizes(data)) == (5, (3, 64, 64), [72, 24, 24])
