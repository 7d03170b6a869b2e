"""Shapes, ranges and PIL modes."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import PIL_MODES, photo, picture
from PIL import Image
from torchvision.transforms import v2

from augsearch import InputError, Policy, PolicyTransform, Step
from augsearch.policy.scale import Scale


def doing(*names, scale=None, value_range=None, **looks):
    steps = [name if isinstance(name, Step) else Step(name) for name in names]
    return PolicyTransform(Policy(always=steps, scale=scale, **looks), value_range=value_range)


@pytest.mark.parametrize("shape", [(16, 28, 28), (28, 28, 28), (1797, 8, 8), (8, 24, 32), (100, 32, 28), (4, 9, 12)])
def test_an_array_that_may_be_a_grey_batch_is_refused_until_it_has_four_axes(shape):
    array = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    flip = doing("VerticalFlip")
    with pytest.raises(InputError, match=r"array\[\.\.\., None\] for a grey batch"):
        flip(array)
    assert np.array_equal(flip(array[..., None])[..., 0], array[:, ::-1])


@pytest.mark.parametrize("shape", [(20, 27, 2), (20, 27, 4), (20, 27, 13), (24, 24, 200), (1, 40, 30, 100), (3, 3, 3)])
def test_arrays_may_have_any_number_of_channels(shape):
    array = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.array_equal(doing("VerticalFlip")(array), np.flip(array, -3))


@pytest.mark.parametrize(
    "image",
    [
        torch.zeros(9, 12, 4),
        torch.zeros(2, 32, 32, 13),
        torch.zeros(1, 2, 3, 8, 8),
        torch.zeros(3, 0, 8),
        np.zeros((2, 4, 9, 12)),
        np.zeros((2, 13, 32, 32)),
        np.zeros(8),
    ],
)
def test_other_layouts_are_refused(image):
    with pytest.raises(InputError, match="or a batch of those"):
        doing("VerticalFlip")(image)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
@pytest.mark.parametrize("dtype", ["u2", ">u2", "i2", "i4", "u4", "i8", "f2", "f4", "f8", "?"])
def test_a_flip_keeps_every_value(dtype, interpolation):
    array = np.random.default_rng(0).integers(0, 60_000, (5, 999)) * (1 if "2" in dtype else 30_001)
    array = (array % 2 if dtype == "?" else array / 7e9 if "f" in dtype else array).astype(dtype)
    result = doing("HorizontalFlip", scale=Scale(100, 4100, "f" in dtype), interpolation=interpolation)(array)
    assert result.dtype == array.dtype
    assert np.array_equal(result, array[:, ::-1])


def test_very_small_floats_are_not_taken_for_black():
    tiny = torch.rand(1, 6, 6, generator=torch.Generator().manual_seed(0)) * 1e-7
    assert torch.equal(doing("VerticalFlip")(tiny), tiny.flip(1))


@pytest.mark.parametrize("step", [Step("Shift", 1, 0.1), Step("Rotate", 1, 10), Step("Cutout", 1, 0.2)])
def test_values_beyond_the_scale_are_clipped_only_where_colours_change(step):
    image = np.full((64, 20, 20, 1), 6000, np.uint16)
    transform = doing(step, Step("Invert", 0.5), scale=Scale(100, 4100, False), interpolation="bilinear")
    torch.manual_seed(0)
    result = transform(image).reshape(64, -1)
    assert set(np.median(result, axis=1)) == {6000, 100}
    assert result.min() == 100, "the fill is the scale's black"


@given(st.sampled_from([(0, 255), (-1000, 3000), (250, 320), (0, 4e4)]), st.integers(0, 99))
def test_a_float_scale_takes_its_own_units_and_0_to_1(ends, seed):
    black, white = ends
    invert, unit = doing("Invert", scale=Scale(black, white, True)), photo(seed=seed) / 255
    with pytest.raises(InputError, match=r"before Normalize"):
        invert((unit - 0.45) / 0.22)
    assert torch.allclose(invert(unit), 1 - unit, atol=1e-6)
    assert invert(unit * 0).unique().tolist() == [1], "a blank image is in the units of the one before"
    own = black + unit * (white - black)
    assert torch.allclose(invert(own), black + white - own, atol=0.02)
    assert invert(own * 0 + black).unique().tolist() == pytest.approx([white])


@pytest.mark.parametrize(("white", "image"), [(255, torch.zeros(1, 8, 8)), (16, photo() / 255)])
def test_units_that_cannot_be_told_are_stated(white, image):
    scale = Scale(0, white, True)
    with pytest.raises(InputError, match="value_range"):
        doing("Invert", scale=scale)(image)
    for top in (1, white):
        assert torch.allclose(doing("Invert", scale=scale, value_range=(0, top))(image), top - image, atol=1e-4)


@pytest.mark.parametrize(
    ("scale", "image"),
    [
        (Scale(0, 0.4, True), photo().float()),
        (Scale(0, 1, True), photo().float()),
        (Scale(0, 1, True), (photo() > 99) * 255.0),
        (Scale(0, 4095, False), (photo().int() * 257).to(torch.uint16)),
        (None, photo() / 255 - 0.5),
        (None, photo() / 127.5 - 1),
        (None, photo().short()),
    ],
)
def test_an_image_in_other_units_is_refused(scale, image):
    with pytest.raises(InputError, match="value_range"):
        doing("Invert", scale=scale)(image)


@pytest.mark.parametrize("white", [0.6, 1])
@pytest.mark.parametrize("missing", [-9999, float("nan")])
def test_pixels_without_data_count_as_black(white, missing):
    image = torch.full((1, 10, 10), 0.2)
    image[0, :4] = missing
    result = doing("Invert", scale=Scale(0, white, True))(image)
    assert result.unique().tolist() == pytest.approx([white - 0.2, white])


@pytest.mark.parametrize("value_range", [(1, 1), (0, float("inf")), 255, ("a", "b")])
def test_a_stated_range_is_checked(value_range):
    with pytest.raises(InputError, match="black below white"):
        doing("Invert", value_range=value_range)


def test_a_stated_range_admits_signed_integers():
    result = doing("Invert", value_range=(-1000, 400))(np.array([[-1024, 0, 400]], np.int16))
    assert result.tolist() == [[400, -600, -1000]]


def test_the_overshoot_of_a_bicubic_resize_is_accepted():
    dots = (torch.rand(1, 3, 12, 12, generator=torch.Generator().manual_seed(0)) > 0.5).float()
    image = torch.nn.functional.interpolate(dots, (40, 40), mode="bicubic")
    assert image.max() > 1.3
    assert torch.allclose(doing("Invert")(image), 1 - image.clamp(0, 1), atol=1e-6)
    assert torch.equal(doing("VerticalFlip")(image), image.flip(2))


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
@pytest.mark.parametrize("mode", PIL_MODES)
def test_a_flip_keeps_the_mode_and_every_value_of_a_pil_image(mode, interpolation):
    image = picture(mode)
    result = doing("HorizontalFlip", interpolation=interpolation)(image)
    assert (result.mode, result.getpalette(), result.info) == (image.mode, image.getpalette(), image.info)
    assert np.array_equal(result, np.asarray(image)[:, ::-1])


@pytest.mark.parametrize("mode", [mode for mode in PIL_MODES if mode[0] not in "IF"])
def test_colour_steps_change_what_a_pil_image_shows_and_not_its_alpha(mode):
    def shown(image):
        return np.asarray((image.convert("LA") if mode == "La" else image).convert("RGBA")).astype(int)

    image = picture(mode)
    result = doing("Invert", "VerticalFlip")(image)
    before, after = shown(image)[::-1], shown(result)
    assert result.mode == image.mode
    assert np.abs(after - (255 - before))[..., :3].mean() <= (2 if mode in ("HSV", "LAB", "YCbCr", "La", "RGBa") else 0)
    assert mode == "LAB" or np.array_equal(after[..., 3], before[..., 3])


@pytest.mark.parametrize(
    ("dtype", "values", "white"),
    [
        ("i4", [0, 9, 200], 255),
        ("i4", [0, 9, 4000], 65535),
        ("u2", [0, 9, 200], 65535),
        (">u2", [0, 9, 4000], 65535),
        ("f4", [0, 0.25, 1], 1),
        ("f4", [0, 9.5, 200], 255),
    ],
)
def test_deep_pil_images_are_inverted_in_their_own_range(dtype, values, white):
    result = doing("Invert")(Image.fromarray(np.array([values], dtype)))
    assert np.asarray(result)[0].tolist() == pytest.approx([white - value for value in values])


def test_a_palette_keeps_its_indices_and_gains_the_fill():
    image = Image.fromarray(np.full((10, 10), 2, np.uint8))
    image.putpalette([9, 9, 9, 200, 0, 0, 200, 0, 0])
    result = doing(Step("TranslateX", 1, 0.3), fill=128)(image)
    assert sorted(result.getcolors()) == [(30, 3), (70, 2)]
    assert result.getpalette() == [*image.getpalette(), 128, 128, 128]
    full = v2.functional.to_pil_image(photo(3, 40, 40)).quantize()
    assert doing(Step("Noise", 1, 0.1))(full).mode == "P", "with more than 256 colours"


def test_the_first_call_may_be_under_torch_compile():
    code = """
import torch, augsearch as a, PIL.Image, numpy as np
from torchvision import tv_tensors
flip = a.PolicyTransform(a.Policy(always=[a.Step("VerticalFlip"), a.Step("Invert")]))
image = torch.randint(256, (2, 3, 8, 8), dtype=torch.uint8)
step = torch.compile(lambda x: flip(x).float() + 1, backend="eager")
assert torch.equal(step(image), 256.0 - image.flip(2))
alone = torch.compile(flip, backend="eager")
assert np.asarray(alone(PIL.Image.new("RGB", (4, 4)))).min() == 255
assert alone(np.zeros((8, 8, 3), np.uint8)).min() == 255
assert torch.equal(alone(image, tv_tensors.Mask(image[:, 0]))[1], image[:, 0].flip(1))
crop = torch.compile(a.PolicyTransform(a.Policy.preset("crop")), backend="eager")
assert len(torch.stack([crop(image) for _ in range(9)]).unique(dim=0)) > 1
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
