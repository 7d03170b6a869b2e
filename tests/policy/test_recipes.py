import random

import numpy as np
import pytest
import torch
from pictures import photo
from scipy.stats import ks_2samp
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

from augsearch import InputError, Policy, PolicyTransform, Step
from augsearch.augment.plan import BOTTOM, KIND, LEFT, RIGHT, TOP, X0, XX, Y0, YY, Program
from augsearch.policy.primitives import Kind

CROP, FLIP = v2.RandomCrop((24, 40), (5, 3)), v2.RandomHorizontalFlip()
THEIRS = {
    "crop": CROP,
    "flip_crop": v2.Compose([CROP, FLIP]),
    "trivialaugment": v2.TrivialAugmentWide(),
    "randaugment": v2.RandAugment(),
    "randaugment_light": v2.RandAugment(magnitude=5),
    "randaugment_heavy": v2.RandAugment(magnitude=15),
    "flip_crop_trivialaugment": v2.Compose([CROP, FLIP, v2.TrivialAugmentWide()]),
    "flip_crop_randaugment": v2.Compose([CROP, FLIP, v2.RandAugment()]),
    **{f"autoaugment_{policy.value}": v2.AutoAugment(policy) for policy in v2.AutoAugmentPolicy},
}


@pytest.mark.parametrize("name", THEIRS)
def test_a_recipe_draws_what_torchvision_draws(name):
    torch.manual_seed(0)
    image = photo(3, 24, 40)
    ours = PolicyTransform(Policy.preset(name, (24, 40)))(image.expand(8000, -1, -1, -1)).flatten(1).float()
    theirs = torch.stack([THEIRS[name](image) for _ in range(1500)]).flatten(1).float()
    assert (ours.mean(0) - theirs.mean(0)).abs().mean() < 3.5 * theirs.std(0).mean() / 1500**0.5
    assert (ours.std(0) - theirs.std(0)).abs().mean() < 0.05 * theirs.std(0).mean()
    if not name.startswith("flip_crop_"):  # those have too many outcomes to list
        nearest = torch.cdist(theirs[:200], ours).amin(1) / ours.shape[1] ** 0.5
        assert (nearest < 2).float().mean() > 0.95, "torchvision's images are among ours"


def assert_same_boxes(ours, theirs):
    """Rows of (top, left, height, width)."""

    def measures(boxes):
        top, left, height, width = np.array(boxes, float).T
        return top, left, height, width, height * width, height / width, top + height, left + width

    for own, other in zip(measures(ours), measures(theirs), strict=True):
        assert ks_2samp(own, other, method="asymp").pvalue > 1e-3


def windows(rows, height, width):
    """The part of the image that each warp shows, as (top, left, height, width)."""
    tall, wide = rows[:, YY] * height, rows[:, XX] * width
    return np.stack([rows[:, Y0] + (height - tall) / 2, rows[:, X0] + (width - wide) / 2, tall, wide], axis=1)


@pytest.mark.parametrize("size", [(64, 64), (20, 90)])  # on the long one, many attempts fail
@pytest.mark.parametrize(("name", "least"), [("resized_crop_flip", 0.08), ("resized_crop_flip_light", 0.5)])
def test_resized_crops_are_torchvisions(name, least, size):
    torch.manual_seed(0)
    crop, image = v2.RandomResizedCrop(size, (least, 1)), photo(1, *size)
    theirs = [list(crop.make_params([image]).values()) for _ in range(1000)]
    plan = Program(Policy.preset(name)).draw(4000, *size, seed=0)
    assert_same_boxes(windows(plan[:, 0], *size).round(), theirs)
    assert (plan[:, 1, XX] == -1).mean() == pytest.approx(0.5, abs=0.03)


def test_a_resized_crop_has_torchvisions_pixels_and_no_fill_at_its_edge():
    image, transform = photo(3, 24, 30), PolicyTransform(Policy.preset("resized_crop_flip"))
    plan = transform._draw(40, 24, 30)[:, :1].copy()
    results = transform._augment(image.expand(40, -1, -1, -1), plan)
    for result, box in zip(results, windows(plan[:, 0], 24, 30).round().astype(int).tolist(), strict=True):
        gaps = (result.int() - F.resized_crop(image, *box, [24, 30])).abs()
        assert gaps[:, 3:-3, 3:-3].max() <= 1  # at the rim, theirs repeats pixels where ours reads the neighbours
    white = torch.full((200, 1, 24, 30), 255, dtype=torch.uint8)
    assert transform(white).min() == 255


def erased(name, kind, size):
    """The share of the images that the recipe erases in, and the boxes."""
    plan = Program(Policy.preset(name, size)).draw(20_000, *size, seed=0)
    owners, slots = np.nonzero(plan[:, :, KIND] == kind)
    assert np.array_equal(slots + 1, np.count_nonzero(plan[owners, :, KIND], axis=1)), "erasing comes last"
    top, left, bottom, right = plan[owners, slots][:, [TOP, LEFT, BOTTOM, RIGHT]].T
    return len(owners) / len(plan), np.stack([top, left, bottom - top, right - left], axis=1)[bottom > top]


def test_torchvisions_reference_erases_what_torchvision_does():
    torch.manual_seed(0)
    erasing, image = v2.RandomErasing(), photo(1, 24, 40)
    theirs = [list(erasing.make_params([image]).values())[:4] for _ in range(1000)]
    share, ours = erased("torchvision_reference", Kind.GREY_BOX, (24, 40))
    assert share == pytest.approx(0.1, abs=0.01)
    assert_same_boxes(ours, theirs)


def test_timms_reference_erases_what_timm_does():
    erasing = pytest.importorskip("timm.data.random_erasing").RandomErasing(1, mode="pixel", device="cpu")
    random.seed(0)
    theirs = []
    for image in erasing(torch.zeros(1000, 1, 24, 40)):
        places = image[0].nonzero().numpy()
        theirs.append([*places[0], *(places[-1] - places[0] + 1)])
    share, ours = erased("timm_reference", Kind.NOISE_BOX, (24, 40))
    assert share == pytest.approx(0.25, abs=0.01)
    assert_same_boxes(ours, theirs)

    torch.manual_seed(0)
    result = PolicyTransform(Policy(always=[Step("EraseNoise", 1, 0.3)]))(torch.full((200, 3, 24, 40), 255).byte())
    normalised = (result[result < 255] / 255 - 0.449) / 0.226
    assert (normalised.mean().item(), normalised.std().item()) == pytest.approx((0, 1), abs=0.06)


def test_timms_reference_has_timms_functions_and_magnitudes():
    randaugment = pytest.importorskip("timm.data.auto_augment").rand_augment_transform("rand-m9-mstd0.5-inc1")
    policy = Policy.preset("timm_reference")
    steps = {step.function: step for (step,) in policy.sub_policies}
    assert (policy.picks, len(policy.sub_policies)) == (randaugment.num_layers, len(randaugment.ops))
    random.seed(0)
    for op in randaugment.ops:
        name = op.name.removesuffix("Increasing").removesuffix("Rel")
        op.aug_fn = lambda _, amount=1, **options: amount
        applied = [amount for amount in (op(None) for _ in range(2000)) if amount is not None]
        assert steps[name].probability == pytest.approx(len(applied) / 2000, abs=0.04)
        theirs = np.abs(np.subtract(applied, name in ("Color", "Contrast", "Brightness", "Sharpness")))
        ours = np.array(steps[name].magnitudes()) * (255 if "Solarize" in name else 1)
        assert ours.mean() == pytest.approx(theirs.mean(), rel=0.04), name
        assert name == "Posterize" or ours.std() == pytest.approx(theirs.std(), rel=0.1), name


@pytest.mark.parametrize("name", ["torchvision_reference", "timm_reference"])
def test_a_reference_recipe_gives_its_sources_images(name):
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    image, mean, std = photo(), [114 / 255] * 3, [0.226] * 3
    if name == "timm_reference":
        options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
        source = pytest.importorskip("timm.data").create_transform(32, True, mean=mean, std=std, **options)
    else:
        trivial = v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR)
        floats = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(mean, std)]
        source = v2.Compose([v2.RandomResizedCrop(32), FLIP, trivial, *floats, v2.RandomErasing(0.1)])
    picture = F.to_pil_image(image)
    theirs = torch.stack([source(picture) for _ in range(1000)]).mul(0.226 * 255).add(114).clamp(0, 255)
    ours = PolicyTransform(Policy.preset(name))(image.expand(4000, -1, -1, -1)).float()
    assert (ours.mean(0) - theirs.mean(0)).abs().mean() < 3
    assert (ours.std(0) - theirs.std(0)).abs().mean() < 3


@pytest.mark.parametrize(("name", "low", "high"), [("scale_jitter", 0.75, 4 / 3), ("torchvision_segmentation", 0.5, 2)])
def test_scale_jitter_resizes_evenly_and_then_crops_or_pads(name, low, high):
    plan = Program(Policy(always=Policy.preset(name).always[1:])).draw(4000, 200, 300, seed=0)
    top, left, tall, wide = windows(plan[:, 0], 200, 300).T
    assert np.allclose(
        np.quantile(300 / wide, [0, 0.25, 0.5, 1]), low + (high - low) * np.array([0, 0.25, 0.5, 1]), 0.03
    )
    assert np.allclose(tall / 200, wide / 300, rtol=0.01)
    padded, cropped = wide > 302, wide < 280
    assert np.abs([top[padded], left[padded]]).max() < 0.01
    places = left[cropped] / (300 - wide[cropped])
    assert np.quantile(places, [0, 0.5, 1]) == pytest.approx([0, 0.5, 1], abs=0.03)


def test_nnunet_turns_long_images_less_and_blurs_in_pixels():
    for size, degrees in [((64, 96), 180), ((64, 97), 15)]:
        magnitudes = {step.function: step.magnitude for step in Policy.preset("nnunet", size).always}
        assert (magnitudes["Rotate"], magnitudes["Blur"]) == ((0, degrees), (0.5 / 64, 1 / 64))
    kinds = Program(Policy.preset("nnunet")).draw(4000, 32, 32, seed=0)[:, :, KIND]
    inversions = (kinds == Kind.SOLARIZE).sum(1)
    assert set(inversions) == {0, 2}
    assert (inversions == 2).mean() == pytest.approx(0.1, abs=0.02)


def test_dihedral_draws_all_eight_equally():
    torch.manual_seed(0)
    turns = Policy(always=Policy.preset("dihedral_crop").always[:2])
    counts = PolicyTransform(turns)(photo().expand(4000, -1, -1, -1)).unique(dim=0, return_counts=True)[1]
    assert len(counts) == 8
    assert counts.min() > 430


def test_a_misspelt_recipe_gets_the_nearest_name():
    with pytest.raises(InputError, match="'randaugment'"):
        Policy.preset("RandAugment")
