import random
import runpy
import subprocess
import sys

import albumentations
import numpy as np
import pytest
import torch
from pictures import PIL_MODES, photo, picture
from PIL import Image
from strategies import BUILT_IN
from torchvision import tv_tensors

from augsearch import InputError, Policy, PolicyTransform, Step
from augsearch.export.write import export
from augsearch.policy.ops import OPS
from augsearch.policy.recipes import RECIPES
from augsearch.policy.scale import Scale

TARGETS = ["torchvision", "kornia", "albumentations"]
RANDOM_FIELDS = {"Noise", "Elastic", "Cutout", "ChannelGain", "ChannelOffset"}
RANDOM_FIELDS |= {"ResizedCrop", "ScaleJitter", "EraseGrey", "EraseNoise"}
# The largest mean difference in levels, for the steps that the export to Albumentations calls inexact.
INEXACT = {
    "ShearX": 12,
    "ShearY": 12,
    "Sharpness": 1,
    "Hue": 2.5,
    "AutoContrast": 1,
    "Equalize": 3,
    "Shift": 0,
    "Blur": 1,
    "SolarizeAdd": 1.5,
    "LowResolution": 6,
}


def exported(policy, target, folder, size=(32, 32)):
    """The exported transform as a function of one uint8 tensor, and the export's notes."""
    policy.save(folder / "policy.json")
    notes = export(folder / "policy.json", target, folder / "exported", size)
    if target == "albumentations":
        pipeline = albumentations.load(folder / "exported")
        pipeline.set_random_state(np.random.default_rng(0), random.Random(0))
        return lambda x: torch.tensor(pipeline(image=x.permute(1, 2, 0).numpy().copy())["image"]).permute(
            2, 0, 1
        ), notes
    transform = runpy.run_path(str(folder / "exported"))["transform"]
    return transform if target == "torchvision" else lambda x: (transform(x / 255) * 255).round(), notes


def both(policy, function, image, count):
    torch.manual_seed(0)
    ours = PolicyTransform(policy)(image.expand(4 * count, *image.shape)).float()
    return ours, torch.stack([function(image) for _ in range(count)]).float()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - RANDOM_FIELDS))
def test_each_function_does_what_the_engine_does(target, name, tmp_path):
    looks = [((3, 32, 32), "nearest", 0), ((1, 24, 40), "bilinear", "reflect"), ((3, 30, 20), "bilinear", 128)]
    for shape, interpolation, fill in looks:
        magnitude = 0.04 if name == "Shift" else OPS[name].magnitude(7 / 9)
        policy = Policy([[Step(name, 1, magnitude)]], interpolation=interpolation, fill=fill)
        function, notes = exported(policy, target, tmp_path, shape[1:])
        ours, theirs = both(policy, function, photo(*shape), 64 if name == "Shift" else 16)
        differences = (theirs[:, None] - ours.unique(dim=0)).abs().flatten(2)
        assert bool(notes) == (target == "albumentations" and name in INEXACT)
        if notes:
            assert all(name in note for note in notes)
            gaps, allowed = differences.mean(2), INEXACT[name]
        else:
            gaps, allowed = (differences > 2).float().mean(2), 0.03  # rounding ties
        assert gaps.amin(1).max() <= allowed, shape
        assert gaps.amin(0).max() <= allowed, "every outcome is drawn"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", sorted(RANDOM_FIELDS))
def test_random_fields_are_as_strong_as_the_engines(target, name, tmp_path):
    policy = Policy(always=[Step(name, 1, OPS[name].magnitude(0.4))], interpolation="bilinear", fill="reflect")
    function, notes = exported(policy, target, tmp_path)
    image = photo()
    ours, theirs = both(policy, function, image, 200)
    assert (theirs - image).abs().mean().item() == pytest.approx(
        (ours - image).abs().mean().item(), rel=0.3 if notes else 0.12
    )


WIDE = Policy(
    [[Step("Brightness", 0.6, (0, 0.5)), Step("Rotate", 0.5, (0, 10))], [Step("Invert", 0.2)], []],
    [Step("HorizontalFlip", 0.5), Step("Shift", 1, 0.1), Step("Zoom", 0.75, (0, 0.3)), Step("Shear", 1, (0, 0.2))],
    interpolation="bilinear",
    fill="reflect",
    merge_warps=True,
)
JOINED = Policy.join([WIDE, Policy(always=[Step("Rotate", 1, (0, 30)), Step("Stretch", 0.5, (0, 0.4))])])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "policy", [WIDE, JOINED, *map(Policy.preset, ["flip_crop_randaugment", "trivialaugment", "timm_reference"])]
)
def test_whole_policies_have_the_engines_distribution(target, policy, tmp_path):
    ours, theirs = both(policy, exported(policy, target, tmp_path)[0], photo(), 1500)
    assert (ours.mean(0) - theirs.mean(0)).abs().mean() < 5
    assert (ours.std(0) - theirs.std(0)).abs().mean() < 4


@pytest.mark.parametrize("target", TARGETS)
def test_the_last_stage_comes_last(target, tmp_path):
    policy = Policy([[Step("Posterize", 1, 1)]], after=[Step("Invert")])
    assert exported(policy, target, tmp_path)[0](photo()).unique().tolist() == [127, 255]


def test_merged_warps_compose_in_the_engines_order(tmp_path):
    steps = [Step("Shear", 1, 0.3), Step("Invert"), Step("Stretch", 1, 0.4), Step("TranslateX", 1, 0.2)]
    policy = Policy(always=steps, interpolation="bilinear", merge_warps=True)
    ours, theirs = both(policy, exported(policy, "torchvision", tmp_path)[0], photo(), 32)
    assert (theirs[:, None] - ours).abs().flatten(2).amax(2).amin(1).max() <= 1


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_exports_and_takes_pil_images(name, tmp_path):
    transform, _ = exported(Policy.preset(name), "torchvision", tmp_path)
    result = transform(Image.fromarray(np.full((9, 7), 80, np.uint8)))
    assert (result.mode, result.size) == ("L", (7, 9))


def module(policy, target, folder):
    exported(policy, target, folder)
    return runpy.run_path(str(folder / "exported"))["transform"]


@pytest.mark.parametrize("target", TARGETS[:2])
@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - RANDOM_FIELDS - {"Shift"}))
def test_modules_take_every_depth_and_number_of_channels(target, name, tmp_path):
    policy = Policy(always=[Step(name, 1, OPS[name].magnitude(0.6))], interpolation="bilinear", fill=128)
    transform = module(policy, target, tmp_path)
    torch.manual_seed(0)
    kinds = [(4, torch.uint8, 255), (2, torch.float64, 1), (3, torch.uint16, 65535), (13, torch.float16, 1)]
    for channels, dtype, white in kinds:
        image = ((photo(channels, 20, 24) + 0.25) / 255 * white).to(dtype)
        ours = PolicyTransform(policy)(image.expand(24, -1, -1, -1)).double()
        theirs = transform(image.clone().requires_grad_(dtype == torch.float64))
        assert (theirs.dtype, theirs.shape) == (dtype, image.shape)
        assert (ours - theirs.double()).abs().flatten(1).mean(1).min() <= white / 255, channels


@pytest.mark.parametrize("target", TARGETS[:2])
def test_modules_lose_no_precision_in_a_flip_and_name_what_they_cannot_take(target, tmp_path):
    flip = module(Policy(always=[Step("HorizontalFlip")], interpolation="bilinear"), target, tmp_path)
    values = torch.randint(65536, (2, 4, 5, 999), generator=torch.Generator().manual_seed(0))
    assert torch.equal(flip(values.to(torch.uint16)).long(), values.flip(3))
    overshot = values / 60_000
    for image in (overshot, overshot[0], overshot[0, 0], overshot[:0]):
        assert torch.equal(flip(image), image.flip(-1))
    for image, cause in [(values, "uint16"), (overshot * 4 - 2, "Normalize"), (torch.zeros(9, 9, 3), "C, H, W")]:
        with pytest.raises(ValueError, match=cause):
            flip(image)
    with pytest.raises(TypeError, match="must be an image"):
        flip(tv_tensors.Mask(values.byte()))


@pytest.mark.parametrize("target", TARGETS[:2])
def test_random_fields_suit_deep_images(target, tmp_path):
    steps = [Step("Cutout", 1, 0.1), Step("Elastic", 1, 0.02), Step("ResizedCrop", 1, 0.5), Step("Noise", 1, 0.02)]
    transform = module(Policy(always=steps, fill="reflect"), target, tmp_path)
    torch.manual_seed(0)
    result = transform(torch.full((4, 32, 32), 30_000, dtype=torch.uint16)).float()
    assert (result.mean().item(), result.std().item()) == pytest.approx((30_000, 0.02 * 65535), rel=0.1)


@pytest.mark.parametrize("mode", PIL_MODES)
def test_the_torchvision_module_treats_every_pil_mode_as_the_engine_does(mode, tmp_path):
    policy, image = Policy(always=[Step("Invert"), Step("VerticalFlip")]), picture(mode)
    ours, theirs = PolicyTransform(policy)(image), module(policy, "torchvision", tmp_path)(image)
    assert (theirs.mode, theirs.getpalette()) == (ours.mode, ours.getpalette())
    assert np.allclose(theirs, ours, atol=1e-3)


def test_alpha_gets_the_same_random_warp_as_the_colours(tmp_path):
    transform = module(Policy(always=[Step("Shift", 1, 0.3), Step("Elastic", 1, 0.05)]), "torchvision", tmp_path)
    result = np.asarray(transform(Image.merge("RGBA", [picture("L")] * 4)))
    assert np.array_equal(result[..., 0], result[..., 3])


def test_the_module_runs_without_augsearch(tmp_path):
    exported(WIDE, "torchvision", tmp_path)
    code = "import sys, runpy, torch; sys.modules['augsearch'] = None\n"
    code += "print(runpy.run_path('exported')['transform'](torch.rand(2, 3, 8, 8)).shape)"
    output = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "[2, 3, 8, 8]" in output.stdout, output.stderr


def test_what_cannot_be_exported_is_named(tmp_path, own_function):
    with pytest.raises(InputError, match=own_function):
        exported(Policy(always=[Step(own_function, 1, 5)]), "kornia", tmp_path)
    assert "4095" in exported(Policy(scale=Scale(0, 4095, False)), "torchvision", tmp_path)[1][0]
    assert "uint8 alone" in exported(Policy(scale=Scale(0, 4095, False)), "albumentations", tmp_path)[1][0]
    with pytest.raises(InputError, match="policy itself"):
        export(tmp_path / "policy.json", "albumentations", tmp_path / "policy.json")
