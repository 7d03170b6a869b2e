import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import BUILT_IN, policies
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

from augsearch import Policy, Step
from augsearch.augment.backends.numba import apply as cpu
from augsearch.augment.backends.torch import apply as device
from augsearch.augment.backends.triton import apply as cuda
from augsearch.augment.plan import DRAW, KIND, WINDOW, Program
from augsearch.policy.ops import OPS, PAPER_FUNCTIONS

SHAPES = [(1, 28, 28), (3, 32, 32), (3, 24, 40), (1, 37, 21), (3, 64, 64)]
BACK_ENDS = ["numba", "cpu", *(["cuda", "triton"] if torch.cuda.is_available() else [])]


def noisy(shape, seed=0):
    """Noise, so that any misplaced pixel shows; short of the full range, so that AutoContrast has work."""
    return torch.randint(9, 240, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))


def run(back_end, images, plan):
    images = images.clone()
    if back_end == "numba":
        cpu.apply(images.numpy(), plan)
        return images
    if back_end == "triton":
        images = images.cuda() if torch.cuda.is_available() else images
        cuda.apply(images, plan)
    else:
        images = images.to(back_end)
        device.apply(images, plan)
    return images.cpu()


def outcomes(back_end, policy, image, count=16):
    plan = Program(policy).draw(count, *image.shape[1:], seed=1)
    return run(back_end, image.expand(count, *image.shape).contiguous(), plan)


def mismatch(results, expected):
    """For each result and each expected image, the share of values that differ by more than one level."""
    return ((results[:, None].int() - torch.stack(expected).int()).abs() > 1).float().mean((2, 3, 4))


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("name", PAPER_FUNCTIONS)
def test_every_level_and_sign_agrees_with_torchvision(back_end, name):
    reference = v2.AutoAugment()
    table, signed = reference._AUGMENTATION_SPACE[name]
    allowed = 0.02 if name in ("ShearX", "ShearY", "Rotate") else 0
    for shape, level in itertools.product(SHAPES, range(10)):
        image, magnitudes = noisy(shape), table(10, *shape[1:])
        magnitude = 0.0 if magnitudes is None else float(magnitudes[level])
        expected = [
            reference._apply_image_or_video_transform(
                image, name, sign * magnitude, reference.interpolation, reference._fill
            )
            for sign in ((1, -1) if signed else (1,))
        ]
        wrong = mismatch(outcomes(back_end, Policy.from_list([[(name, 1, level)]]), image), expected)
        assert wrong.amin(1).max() <= allowed, (shape, level)
        assert wrong.amin(0).max() <= allowed, "both signs are drawn"


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (Step("HorizontalFlip"), lambda x: [x.flip(2)]),
        (Step("VerticalFlip"), lambda x: [x.flip(1)]),
        (Step("QuarterTurn"), lambda x: [x.rot90(k, (1, 2)) for k in (1, 2, 3)]),
        (Step("Hue", 1, 0.15), lambda x: [F.adjust_hue(x, turn) for turn in (0.15, -0.15)]),
        (Step("Gamma", 1, 0.6), lambda x: [F.adjust_gamma(x, power) for power in (1.6, 1 / 1.6)]),
        (Step("Blur", 1, 0.03), lambda x: [F.gaussian_blur(x, 7, 0.96)]),
        (Step("SolarizeAdd", 1, 0.4), lambda x: [torch.where(x < 128, x + 102, x)]),
        (
            Step("LowResolution", 1, 0.34),
            lambda x: [F.resize(F.resize(x, [21, 21], v2.InterpolationMode.NEAREST_EXACT), [32, 32])],
        ),
        (
            Step("Shift", 1, 1 / 32),
            lambda x: [F.pad(x, 1)[:, i : i + 32, j : j + 32] for i in range(3) for j in range(3)],
        ),
    ],
)
def test_added_functions_agree_with_torchvision(back_end, step, expected):
    image = noisy((3, 32, 32))
    wrong = mismatch(outcomes(back_end, Policy(always=[step]), image, 64), expected(image))
    assert wrong.amin(1).max() == 0
    assert wrong.amin(0).max() == 0


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_triton_kernels_agree_even_without_a_gpu(name):
    """There, Triton's interpreter runs them, too slowly for the other tests."""
    pytest.importorskip("triton")
    steps = [Step(name, 1, OPS[name].magnitude(0.77))]
    for shape, looks in (((3, 33, 40), ("bilinear", "reflect")), ((2, 19, 16), ("nearest", 9))):
        images = noisy((2, *shape))
        plan = Program(Policy((), steps, 1, *looks)).draw(2, *shape[1:], seed=0)
        assert mismatch(run("triton", images, plan), list(run("numba", images, plan))).diagonal().max() <= 0.005


@pytest.mark.parametrize("back_end", BACK_ENDS[1:])
@given(policy=policies(), shape=st.tuples(st.integers(1, 5), st.integers(1, 33), st.integers(1, 33)))
def test_back_ends_agree_on_each_step_of_any_plan(back_end, policy, shape):
    images = noisy((8, *shape))
    plan = Program(policy).draw(8, *shape[1:], seed=3)
    # Step by step, because Solarize and Equalize magnify a difference of one level.
    for slot in range(plan.shape[1]):
        rows = plan[:, slot : slot + 1].copy()
        other, images = run(back_end, images, rows), run("numba", images, rows)
        assert ((other.int() - images.int()).abs() > 1).float().mean() <= 0.02


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
@pytest.mark.parametrize("fill", [9, "reflect"])
def test_windows_get_from_their_own_kernel_what_the_general_one_gives(interpolation, fill):
    steps = [Step("ResizedCrop", 0.5, 0.9), Step("ScaleJitter", 1, 2), Step("QuarterTurn", 0.5), Step("Shift", 1, 0.1)]
    program = Program(Policy(always=steps, interpolation=interpolation, fill=fill, merge_warps=True))
    for shape in [*SHAPES, (6, 9, 70), (2, 1, 1)]:
        images, plan = noisy((16, *shape)), program.draw(16, *shape[1:], seed=0)
        general = plan.copy()
        general[:, :, WINDOW] = 0
        gaps = (run("numba", images, plan).int() - run("numba", images, general)).abs()
        assert gaps.max() <= (interpolation == "bilinear")
        assert gaps.float().mean() < 0.01


def test_merged_warps_resample_once_and_land_where_separate_ones_do():
    steps = [Step("Invert"), Step("Rotate", 1, 20), Step("Zoom", 1, 0.1), Step("ShearY", 1, 0.1)]
    merged, separate = (
        Policy(always=steps, interpolation="bilinear", fill="reflect", merge_warps=merge) for merge in (True, False)
    )
    assert np.count_nonzero(Program(merged).draw(1, 64, 64, 0)[0, :, KIND]) == 2
    ramp = (torch.arange(64)[:, None] * 3 + torch.arange(64)).to(torch.uint8)[None]
    a, b = (outcomes("numba", policy, ramp, 128)[..., 20:44, 20:44] for policy in (merged, separate))
    assert mismatch(a, list(b)).amin(1).max() < 0.02


def test_noise_elastic_and_cutout_have_the_stated_size():
    grey = torch.full((1, 64, 64), 100, dtype=torch.uint8)
    noised = outcomes("numba", Policy(always=[Step("Noise", 1, 0.1)]), grey).float()
    assert noised.std() == pytest.approx(25.5, rel=0.03)
    assert not torch.equal(noised[0], noised[1])

    covered = outcomes("numba", Policy(always=[Step("Cutout", 1, 0.25)]), grey, 64) == 0
    assert covered.sum((1, 2, 3)).max() == 16 * 16

    ramp = (torch.arange(64) * 4).to(torch.uint8).expand(1, 64, 64)
    bend = Policy(always=[Step("Elastic", 1, 0.03)], interpolation="bilinear", fill="reflect")
    moved = (outcomes("numba", bend, ramp, 256).float() - ramp) / 4
    assert moved.square().mean().sqrt() == pytest.approx(0.03 * 64, rel=0.1)


@pytest.mark.parametrize(("name", "sigma"), [("ChannelGain", 10), ("ChannelOffset", 25.5)])
def test_each_channel_gets_its_own_change_of_the_stated_size(name, sigma):
    grey = torch.full((7, 4, 4), 100, dtype=torch.uint8)
    results = outcomes("numba", Policy(always=[Step(name, 1, 0.1)]), grey, 1000).float().flatten(2)
    assert torch.equal(results.amin(2), results.amax(2))
    assert results.mean() == pytest.approx(100, abs=1)
    assert results[..., 0].var(1).mean().sqrt() == pytest.approx(sigma, rel=0.03)


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("name", [name for name in BUILT_IN if OPS[name].levels])
def test_the_weakest_level_does_nothing(back_end, name):
    image = noisy((3, 12, 30))
    policy = Policy(always=[Step(name, 1, OPS[name].magnitude(0))], interpolation="bilinear")
    assert torch.equal(outcomes(back_end, policy, image, 1)[0], image)


def test_a_seed_draws_what_it_drew_in_stored_runs():
    plan = Program(Policy.preset("flip_crop_randaugment")).draw(64, 24, 40, seed=7)
    assert plan[:, :, DRAW].astype(int).sum() == 7_211_511
