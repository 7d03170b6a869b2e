"""Round trips through each image format: the values that were written are the ones that are read."""

import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from loading import loaded
from pictures import photo
from PIL import Image, ImageOps
from pydicom.dataset import Dataset, FileMetaDataset

from augsearch import InputError
from augsearch.data.decode import Options, decode

# The tests save arrays as people do, leaving the meaning of the axes to tifffile.
pytestmark = pytest.mark.filterwarnings("ignore:.*are stored as RGB:DeprecationWarning")

SIZE = 20, 28
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"]


def values(channels, kind="u1", seed=0):
    """(C, H, W) across the range of its type."""
    unit = np.random.default_rng(seed).random((channels, *SIZE))
    if kind[0] == "f":
        return unit.astype(kind)
    limits = np.iinfo(kind)
    return (limits.min + unit * (float(limits.max) - limits.min)).astype(kind)


def last(image):
    return np.ascontiguousarray(image.transpose(1, 2, 0).squeeze())


def read(path, size=SIZE, **options):
    return decode(path, [size], Options(10**6, **options))[0][0]


def assert_read_as(path, expected, **options):
    found = read(path, expected.shape[1:], **options)
    assert found.dtype == (np.uint8 if expected.dtype == np.uint8 else np.float32)
    assert np.array_equal(found, expected.astype(found.dtype))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("order", "<>")
def test_tiff_of_every_type_and_number_of_bands(kind, order, tmp_path):
    path = tmp_path / "a.tif"
    for bands in (1, 2, 3, 4, 5, 13):
        image = values(bands, kind)
        forms = [(last(image), {}), (image, {})]
        if bands == 1:
            forms.append((image[0, ..., None], {}))
        else:
            forms += [(image, {"planarconfig": "separate"}), (last(image), {"planarconfig": "contig"})]
        for (array, options), compression in zip(forms * 2, [None, "lzw", "zlib", "zstd", None] * 2, strict=False):
            tifffile.imwrite(path, array, byteorder=order, compression=compression, **options)
            assert_read_as(path, image, keep_alpha=True)


@pytest.mark.parametrize(("kind", "white"), [("u1", 255), ("u2", 65535), ("i2", -1), ("f4", 1)])
def test_tiff_with_white_as_zero(kind, white, tmp_path):
    image = values(1, kind)
    tifffile.imwrite(tmp_path / "a.tif", white - image[0], photometric="miniswhite")
    assert np.allclose(read(tmp_path / "a.tif"), image, atol=1e-6)


@pytest.mark.parametrize("options", [{"tile": (16, 16)}, {"bigtiff": True}, {"predictor": True, "compression": "lzw"}])
def test_tiff_stored_in_other_ways(options, tmp_path):
    image = values(3, "u2")
    tifffile.imwrite(tmp_path / "a.png", last(image), **options)  # the content counts, not the suffix
    assert_read_as(tmp_path / "a.png", image)


@pytest.mark.parametrize("name", ["plain.tif", "lzw.tif", "zlib.tif", "deep.png"])
def test_a_file_that_is_cut_short_is_unreadable(name, tmp_path):
    path, stem = tmp_path / "a" / name, name[:-4]
    write_set(tmp_path, ".png", lambda path, image: imagecodecs.imwrite(path, last(image)))
    if stem == "deep":
        imagecodecs.imwrite(path, last(values(3, "u2")))
    else:
        tifffile.imwrite(path, values(1, "u2")[0], compression=None if stem == "plain" else stem, rowsperstrip=4)
    path.write_bytes(path.read_bytes()[:-300])
    assert loaded("folder", tmp_path).notes[0].startswith(f"Skipped 1 unreadable: a/{name}")


@given(st.integers(1, 8), st.sampled_from(["L", "RGB", "P", "CMYK", "I;16"]), st.sampled_from(["tif", "png"]))
def test_every_orientation_comes_upright(scratch, orientation, mode, suffix):
    image = Image.fromarray(values(1, "u2")[0]) if mode == "I;16" else Image.fromarray(last(values(3))).convert(mode)
    image.getexif()[0x0112] = orientation
    path = scratch / f"turned.{'tif' if mode == 'CMYK' else suffix}"
    image.save(path, exif=image.getexif())
    upright = ImageOps.exif_transpose(image)
    expected = upright.convert("RGB") if mode in ("P", "CMYK") else upright
    assert_read_as(path, np.atleast_3d(expected).transpose(2, 0, 1))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_an_everyday_picture_is_the_same_as_tiff_and_as_png(mode, tmp_path):
    image = Image.fromarray(last(photo(4, 200, 280).numpy() // 16 * 17)).convert(mode)
    image = image.convert("RGB").convert("P") if mode == "P" else image
    for name in ("a.tif", "a.png"):
        image.save(tmp_path / name)
    assert np.array_equal(read(tmp_path / "a.tif"), read(tmp_path / "a.png"))


def test_pages_are_channels_only_where_the_file_or_the_user_says_so(tmp_path):
    path, image = tmp_path / "a.tif", values(5, "u2")
    for kind in ("imagej", "ome"):
        tifffile.imwrite(path, np.stack([image, image // 2]), metadata={"axes": "ZCYX"}, **{kind: True})
        assert_read_as(path, image)
    tifffile.imwrite(path, image, metadata=None)
    assert_read_as(path, image[:1])
    assert_read_as(path, image, channels="first")
    tifffile.imwrite(path, values(40, "u2"))
    with pytest.raises(InputError, match=r"data\.channels=first"):
        read(path)
    with pytest.raises(InputError, match=r"40 planes.*data\.max_pixels"):
        decode(path, [SIZE], Options(1000, "first"))


@pytest.mark.parametrize("kind", ["u1", "u2"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_of_every_depth_with_and_without_alpha(kind, channels, tmp_path):
    image = values(channels, kind)
    expected = image if channels % 2 else image[:-1]
    image[len(expected) :] = np.iinfo(kind).max
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(last(image)))
    assert_read_as(tmp_path / "a.png", expected.repeat(3, 0) if (kind, channels) == ("u1", 2) else expected)


def test_a_deep_cut_out_hides_what_is_transparent(tmp_path):
    image = values(2, "u2") // 16
    image[0, :5], image[1, :5], image[1, 5:] = 60000, 0, 65535
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(last(image)))
    image[0, :5] = image[0, 5:].max()
    assert_read_as(tmp_path / "a.png", image[:1])


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bit_ppm(channels, tmp_path):
    image = values(channels, "u2")
    header = f"P{5 + channels // 3} 28 20 65535\n".encode()
    (tmp_path / "a.ppm").write_bytes(header + last(image).astype(">u2").tobytes())
    assert_read_as(tmp_path / "a.ppm", image)


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("channels", [1, 3])
def test_avif_of_every_depth(bits, channels, tmp_path):
    image = values(channels) if bits == 8 else values(channels, "u2") >> (16 - bits)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(last(image), 100, bitspersample=bits, speed=10))
    assert_read_as(tmp_path / "a.avif", image)


def test_a_turned_avif_comes_upright(tmp_path):
    image, turned = photo(3, *SIZE).numpy(), Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(last(image)).rotate(90, expand=True).save(tmp_path / "a.avif", exif=turned, quality=95)
    assert np.abs(read(tmp_path / "a.avif") - image.astype(int)).mean() < 8


def write_dicom(path, image, photometric="MONOCHROME2", bits=None, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(last(image), photometric, bits or 8 * image.itemsize)
    dataset.update(elements)
    dataset.save_as(path, enforce_file_format=True)
    return dataset


@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2"])
@pytest.mark.parametrize("rescale", [{}, {"RescaleSlope": 2, "RescaleIntercept": -1024}])
def test_dicom_with_its_rescale_and_polarity(kind, rescale, tmp_path):
    image = values(1, kind)
    expected = image * 2.0 - 1024 if rescale else image
    for photometric, stored in (("MONOCHROME2", image), ("MONOCHROME1", ~image)):
        write_dicom(tmp_path / "a.dcm", stored, photometric, **rescale)
        assert_read_as(tmp_path / "a.dcm", expected)


def test_dicom_in_colour_compressed_big_endian_or_of_twelve_bits(tmp_path):
    path, image = tmp_path / "a.dcm", values(1, "u2") >> 4
    write_dicom(path, values(3), "RGB")
    assert_read_as(path, values(3))
    dataset = write_dicom(path, 4095 - image, "MONOCHROME1", 12)
    assert_read_as(path, image)
    dataset.compress(pydicom.uid.RLELossless)
    dataset.save_as(path, enforce_file_format=True)
    assert_read_as(path, image)
    dataset = write_dicom(path, image.byteswap())
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRBigEndian
    pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    assert_read_as(path, image)


def write_set(root, suffix, save, channels=3):
    """Twelve files in two classes. Returns their pixels by id."""
    truth = {f"{'ab'[index % 2]}/{index}{suffix}": photo(channels, *SIZE, index).numpy() for index in range(12)}
    for name, image in truth.items():
        (root / name).parent.mkdir(exist_ok=True)
        save(root / name, image)
    return truth


def test_a_folder_of_dicom_files_needs_the_extra(tmp_path, monkeypatch):
    truth = write_set(tmp_path, ".dcm", write_dicom, channels=1)
    data = loaded("folder", tmp_path)
    assert np.array_equal(data.test.images[0], truth[data.test.ids[0]])
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(InputError, match=r"augsearch\[dicom\]"):
        loaded("folder", tmp_path)


@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(16)])
def test_infrared_that_is_marked_as_alpha_is_a_fourth_channel(suffix, factor, tmp_path):
    truth = write_set(tmp_path, suffix, lambda path, image: imagecodecs.imwrite(path, last(image * factor)), 4)
    data = loaded("folder", tmp_path, alpha="channel" if suffix == ".png" else None)
    expected = truth[data.test.ids[0]]
    assert np.abs(data.test.images[0] - (expected if factor == 1 else (expected - 10.0) * 255 / 230)).max() <= 0.51
    assert loaded("folder", tmp_path, alpha=None if suffix == ".png" else "transparency").shape == (3, *SIZE)


def test_real_alpha_is_no_channel_unless_the_user_says_so(tmp_path):
    def cut_out(path, image):
        image[3] = 255 * (image[3] > 100)
        tifffile.imwrite(path, last(image))

    truth = write_set(tmp_path, ".tif", cut_out, 4)
    data = loaded("folder", tmp_path)
    image = truth[data.test.ids[0]]
    assert np.array_equal(data.test.images[0], np.where(image[3], image[:3], 255))
    assert loaded("folder", tmp_path, alpha="channel").shape == (4, *SIZE)


def test_frames_that_are_left_out_are_reported_and_idle_keys_refused(tmp_path):
    write_set(tmp_path, ".tif", lambda path, image: tifffile.imwrite(path, image, metadata=None), 5)
    assert "Only the first frame" in loaded("folder", tmp_path).notes[0]
    assert loaded("folder", tmp_path, channels="first").shape == (5, *SIZE)
    with pytest.raises(InputError, match="no alpha channel"):
        loaded("folder", tmp_path, alpha="channel")


@pytest.mark.parametrize("name", ["photo.jpg", "photo.png"])
@given(sides=st.lists(st.integers(4, 200), min_size=2, max_size=3))
def test_an_image_at_one_size_does_not_depend_on_the_other_sizes_asked_for(name, sides, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / name
    if not path.exists():
        Image.fromarray(np.random.default_rng(0).integers(256, size=(300, 410, 3), dtype=np.uint8)).save(path)
    sizes = [(side, side // 2 + 2) for side in sides]
    together = decode(path, sizes, Options(10**6))[0]
    assert all(np.array_equal(image, read(path, size)) for image, size in zip(together, sizes, strict=True))
