"""Masks follow their images through every export."""

import random
import runpy

import albumentations
import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

from augsearch import Policy, Step
from augsearch.export.write import export
from augsearch.policy.ops import OPS

WARPS = [name for name, op in OPS.items() if op.moves_pixels]
SIZE, FILL, IGNORED = (32, 40), 7, 255
LABELS = torch.arange(20, 220, 10, dtype=torch.uint8).view(4, 5).repeat_interleave(8, 0).repeat_interleave(8, 1)


def exported(policy, target, folder, mask_fill=IGNORED):
    policy.save(folder / "policy.json")
    export(folder / "policy.json", target, folder / "exported", SIZE, mask_fill)
    if target != "albumentations":
        torch.manual_seed(0)
        return runpy.run_path(str(folder / "exported"))["transform"]
    pipeline = albumentations.load(folder / "exported")
    pipeline.set_random_state(np.random.default_rng(0), random.Random(0))

    def transform(images, masks):
        pairs = zip(images.permute(0, 2, 3, 1).numpy(), masks.numpy(), strict=True)
        results = [pipeline(image=image.copy(), mask=mask.copy()) for image, mask in pairs]
        images, masks = (torch.from_numpy(np.stack([result[key] for result in results])) for key in ("image", "mask"))
        return images.permute(0, 3, 1, 2), masks

    return transform


@pytest.mark.parametrize("target", ["torchvision", "kornia", "albumentations"])
class TestEveryTarget:
    @pytest.mark.parametrize("fill", [FILL, "reflect"])
    def test_a_mask_lands_where_its_image_does(self, target, fill, tmp_path):
        policy = Policy([[Step(name, 1, OPS[name].magnitude(0.7))] for name in WARPS], picks=2, fill=fill)
        masks = LABELS.expand(60, -1, -1)
        images, moved = exported(policy, target, tmp_path)(masks[:, None].expand(-1, 3, -1, -1), masks)
        assert torch.equal(moved, images[:, 0].masked_fill(images[:, 0] == FILL, IGNORED))
        assert (moved == IGNORED).any() == (fill == FILL)
        assert len(moved.unique(dim=0)) > 50

    def test_labels_are_neither_blended_nor_coloured_nor_erased(self, target, tmp_path):
        tones = [Step(name, 1, op.magnitude(0.5)) for name, op in OPS.items() if not (op.moves_pixels or op.function)]
        masks = LABELS.expand(4, -1, -1)
        images = masks[:, None].expand(-1, 3, -1, -1)
        assert torch.equal(exported(Policy(always=tones), target, tmp_path)(images, masks)[1], masks)
        warps = [Step("ResizedCrop", 1, 0.5), Step("Rotate", 1, 20), Step("Elastic", 1, 0.03)]
        _, moved = exported(Policy(always=warps, interpolation="bilinear"), target, tmp_path)(images, masks)
        assert set(moved.unique().tolist()) <= {*LABELS.unique().tolist(), IGNORED}


MOVE = Policy(always=[Step("VerticalFlip"), Step("TranslateX", 1, 0.25)])


def assert_moved(mask, original, fill):
    options = np.full((2, *original.shape), fill, original.dtype)
    options[0, ..., 10:], options[1, ..., :-10] = original[..., ::-1, :-10], original[..., ::-1, 10:]
    assert any(np.array_equal(mask, option) for option in options)


@pytest.mark.parametrize("target", ["torchvision", "kornia"])
def test_modules_keep_any_labels_exact_and_name_masks_that_do_not_fit(target, tmp_path):
    transform, image = exported(MOVE, target, tmp_path, -100), torch.zeros(3, *SIZE)
    for mask in (LABELS.long() + 2**40, LABELS.short().expand(5, -1, -1), LABELS / 7):
        _, moved = transform(image, mask)
        assert moved.dtype == mask.dtype
        assert_moved(moved.numpy(), mask.numpy(), -100)
    refused = [(image, LABELS, "cannot hold"), (image, LABELS.T, "do not fit")]
    for images, masks, cause in [*refused, (image.expand(32, -1, -1, -1), LABELS, "do not fit")]:
        with pytest.raises(ValueError, match=cause):
            transform(images, masks)
    with pytest.raises(TypeError, match="BoundingBoxes"):
        transform(image, tv_tensors.BoundingBoxes([[0, 0, 4, 4]], format="XYXY", canvas_size=SIZE))


def test_the_torchvision_module_takes_pil_masks_and_fits_in_a_compose(tmp_path):
    transform, picture = v2.Compose([exported(MOVE, "torchvision", tmp_path)]), Image.new("RGB", SIZE[::-1])
    for mode in ("L", "P", "I;16"):
        mask = Image.fromarray(LABELS.numpy()).convert(mode)
        _, moved = transform(picture, mask)
        assert (moved.mode, moved.getpalette()) == (mode, mask.getpalette())
        assert_moved(np.asarray(moved), np.asarray(mask), IGNORED)
    assert isinstance(transform(picture, tv_tensors.Mask(LABELS))[1], tv_tensors.Mask)
