"""Whole batches of masks."""

import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from strategies import policies
from torchvision import tv_tensors

from augsearch import InputError, Policy, PolicyTransform, Step
from augsearch.augment import batch
from augsearch.augment.backends.torch import apply as torch_backend
from augsearch.augment.backends.triton import apply as triton_backend
from augsearch.augment.batch import move_masks, run_plan
from augsearch.augment.nearest import copy_pixels
from augsearch.augment.plan import Program, only_warps

LABELS = torch.randint(1, 100, (6, 20, 27), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WARPS = [Step("ResizedCrop", 0.5, 0.5), Step("Invert"), Step("Rotate", 1, (5, 30)), Step("Elastic", 0.5, 0.02)]


def draw(policy):
    return Program(policy).draw(*LABELS.shape, seed=0)


def moved(plan, fill=255, device="cpu"):
    masks = LABELS.to(device, copy=True)
    move_masks(masks, plan, fill)
    return masks.cpu()


@given(policies())
def test_masks_get_the_warps_of_their_images_and_nothing_else(policy):
    plan = draw(policy)
    before = plan.copy()
    # The same draws, since neither of these settings takes one.
    plain = dataclasses.replace(policy, interpolation="nearest", fill="reflect" if policy.fill == "reflect" else 255)
    images = LABELS[:, None].clone()
    run_plan(images, only_warps(draw(plain)))
    assert torch.equal(moved(plan), images[:, 0])
    assert np.array_equal(plan, before)


def test_only_a_grey_border_is_filled():
    reflected, grey = (draw(Policy(always=WARPS, fill=fill)) for fill in ("reflect", 0))
    assert moved(reflected).max() < 100
    assert (moved(grey) == 255).any((1, 2)).all()
    assert moved(draw(Policy.preset("resized_crop_flip"))).max() < 100, "a crop has no border"


@pytest.mark.parametrize("fill", [128, "reflect"])
@pytest.mark.parametrize("back_end", [torch_backend, triton_backend])
def test_every_back_end_moves_masks_alike(back_end, fill, monkeypatch):
    if back_end is triton_backend:
        pytest.importorskip("triton")
    plan = draw(Policy(always=WARPS, interpolation="bilinear", fill=fill, merge_warps=True))
    expected = moved(plan)
    monkeypatch.setattr(batch, "run_plan", back_end.apply)
    assert (moved(plan, device=DEVICE) != expected).float().mean() < 0.002  # ties may round either way


@pytest.mark.parametrize(
    ("masks", "fill", "cause"),
    [
        (LABELS.long(), 255, "int64"),
        (LABELS.mT, 255, "contiguous"),
        (LABELS[:2], 255, "as many masks"),
        (LABELS, -1, "0 to 255"),
    ],
)
def test_masks_that_cannot_move_in_place_are_named(masks, fill, cause):
    with pytest.raises(InputError, match=cause):
        move_masks(masks, draw(Policy(always=WARPS)), fill)


@pytest.mark.parametrize(
    ("masks", "fill"),
    [
        (LABELS, 255),
        (LABELS > 50, 1),
        (LABELS.long(), 255),
        (LABELS.long(), -100),
        (LABELS.long() - 2, 255),  # one value too many for a byte
        (LABELS.to(torch.int8) * 5, -128),
        (LABELS.long() - 120, 100),
        (LABELS.long().mT.contiguous().mT, 255),
        (LABELS.long() + 256, 0),  # whose lowest bytes alone would fit
        (LABELS.int() * 1000, 0),
        (LABELS[:, None].expand(-1, 5, -1, -1).short(), -1),
    ],
)
def test_a_transform_moves_labels_of_any_type_and_range_exactly(masks, fill):
    transform, before = PolicyTransform(Policy(always=WARPS), fill), masks.clone()
    torch.manual_seed(0)
    plan = transform._draw(*LABELS.shape)
    expected = copy_pixels(masks.reshape(6, -1, 20, 27), only_warps(plan), masks.new_full((), fill))
    torch.manual_seed(0)
    _, result = transform(LABELS[:, None], tv_tensors.Mask(masks))
    assert result.dtype == masks.dtype
    assert torch.equal(result, expected.view(masks.shape))
    assert torch.equal(masks, before)
